#include "fleet/sinks/aws_process.h"

#include <ctype.h>
#include <jansson.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/text.h"
#include "os/library.h"
#include "os/program.h"

/* Less than the sender waits for credentials; see secrets.c. */
#define TIME_LIMIT_NS (20 * NS_PER_S)

#define JANSSON_FUNCTIONS(each)                                                                    \
	each(json_loadb) each(json_object_get) each(json_string_value) each(json_number_value)     \
		each(json_delete)

static struct {
	JANSSON_FUNCTIONS(LIBRARY_MEMBER)
} jansson;

static bool is_escape(const char *at, char quote)
{
	return *at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\", at[1])));
}

struct error *aws_process_split(char *command, text_list *words)
{
	char *from = command, *to = command, quote = '\0';

	while (*(from += strspn(from, " \t"))) {
		vec_push(words, to);
		for (; *from && (quote || !isblank((uint8_t)*from)); from++) {
			if (is_escape(from, quote))
				*to++ = *++from;
			else if (*from == quote)
				quote = '\0';
			else if (!quote && (*from == '"' || *from == '\''))
				quote = *from;
			else
				*to++ = *from;
		}
		from += *from != '\0';
		*to++ = '\0';
	}
	if (quote || !words->len)
		return error_new(quote ? "a quote is not closed" : "it names no program");
	vec_push(words, NULL);
	return NULL;
}

static const char *text_of(const json_t *object, const char *key)
{
	return jansson.json_string_value(jansson.json_object_get(object, key));
}

static struct error *read_keys(const json_t *answer, struct aws_keys *out)
{
	const json_t *end = jansson.json_object_get(answer, "Expiration");

	if (jansson.json_number_value(jansson.json_object_get(answer, "Version")) != 1)
		return error_new("its output lacks \"Version\": 1");
	if (end && !json_is_null(end) && !json_is_string(end))
		return error_new("its Expiration is not a string");
	return aws_keys_set(out, text_of(answer, "AccessKeyId"), text_of(answer, "SecretAccessKey"),
	                    text_of(answer, "SessionToken"), text_of(answer, "Expiration"));
}

struct error *aws_process_parse(const struct buffer *output, struct aws_keys *out)
{
	static const char *const names[] = { JANSSON_FUNCTIONS(LIBRARY_NAME) NULL };
	size_t mark = text_mark_size(buffer_text(output), output->len);
	json_error_t where;

	if (!jansson.json_delete)
		TRY(library_open("libjansson.so.4", "libjansson4", names, &jansson));

	json_t *answer =
		jansson.json_loadb(buffer_text(output) + mark, output->len - mark, 0, &where);

	/* Jansson's own message quotes the text. */
	if (!answer)
		return error_new("its output is not JSON, at line %d, column %d", where.line,
		                 where.column);

	struct error *err = read_keys(answer, out);

	jansson.json_delete(answer);
	return err;
}

/*
 * A program inherits the ambient capabilities that a systemd unit grants. It may have to read a
 * secret, as the agent does, and has no use for the others. This leaves our own as they are.
 */
static void withhold_capabilities(void)
{
	for (int capability = 0; capability <= CAP_LAST_CAP; capability++)
		if (capability != CAP_DAC_READ_SEARCH)
			prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, capability, 0, 0);
}

static struct error *run(const char *command, struct aws_keys *out)
{
	auto_free char *copy = must_strdup(command);
	auto_vec text_list words = { 0 };
	auto_buffer struct buffer output = { 0 };

	TRY(aws_process_split(copy, &words));
	withhold_capabilities();
	TRY(program_output(words.at, TIME_LIMIT_NS, MAX_CREDENTIALS_FILE, &output));
	return aws_process_parse(&output, out);
}

static struct error *fetch(const void *command, struct aws_keys *out)
{
	return error_about("credential_process", run(command, out));
}

struct error *aws_process_get(const char *command, struct credentials *out)
{
	static struct aws_cache cache;

	return aws_cache_get(&cache, command, fetch, command, out);
}
