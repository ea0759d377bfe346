#include "profile/labels.h"

#include <ctype.h>
#include <string.h>

#define MAX_LABEL_SIZE 1024

bool labels_next(const char **labels, struct label *out)
{
	const char *line = *labels;
	int key_size = (int)strcspn(line, "=\n"), size = (int)strcspn(line, "\n");
	int value_at = key_size + (key_size < size);

	*out = (struct label){ .key = line,
		               .value = line + value_at,
		               .key_size = key_size,
		               .value_size = size - value_at };
	*labels += size + (line[size] != '\0');
	return *line;
}

static int compare_key(const struct label *label, const char *key)
{
	int order = strncmp(label->key, key, label->key_size);

	return order ? order : -(key[label->key_size] != '\0');
}

bool label_is(const struct label *label, const char *key)
{
	return !compare_key(label, key);
}

void labels_set(struct buffer *labels, const char *key, const char *value)
{
	auto_free char *old = must_strdup(buffer_text(labels));
	const char *rest = old, *after = old, *kept = old;
	struct label label;

	for (int order; labels_next(&rest, &label) && (order = compare_key(&label, key)) <= 0;) {
		kept = order ? rest : kept;
		after = rest;
	}
	buffer_truncate(labels, kept - old);
	if (value) {
		buffer_printf(labels, "%s=", key);
		for (; *value; value++)
			buffer_putc(labels, *value == '\n' ? ' ' : *value);
		buffer_putc(labels, '\n');
	}
	buffer_puts(labels, after);
}

void labels_set_pair(struct buffer *labels, const char *pair)
{
	int key_size = (int)strcspn(pair, "=");
	auto_free char *key = must_asprintf("%.*s", key_size, pair);

	labels_set(labels, key, pair + key_size + 1);
}

bool labels_have_pair(const char *labels, const char *pair)
{
	size_t size = strlen(pair);

	for (struct label label; labels_next(&labels, &label);)
		if (label.key + size == label.value + label.value_size &&
		    !memcmp(label.key, pair, size))
			return true;
	return false;
}

struct error *label_check(const char *pair)
{
	size_t size = 0;

	while (isalnum((unsigned char)pair[size]) || pair[size] == '_')
		size++;
	if (!size || pair[size] != '=' || !pair[size + 1] || isdigit((unsigned char)*pair) ||
	    !strncmp(pair, "__", 2) || strchr(pair, '\n') || strlen(pair) > MAX_LABEL_SIZE)
		return error_usage(
			"'%s' is not a label; write KEY=VALUE, such as env=prod, with letters, "
			"digits and _ in the key",
			pair);
	return NULL;
}
