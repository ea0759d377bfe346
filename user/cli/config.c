#include "cli/config.h"

#include <string.h>

#include "base/text.h"

/* Takes off quotes, or else a comment that follows a blank. */
static char *plain_value(char *value)
{
	value = text_trim(value);

	char *close = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;

	if (close && strchr("#", close[1 + strspn(close + 1, " \t")])) {
		*close = '\0';
		return value + 1;
	}
	for (char *at = value; *at; at++) {
		if (*at == '#' && (at == value || at[-1] == ' ' || at[-1] == '\t')) {
			*at = '\0';
			break;
		}
	}
	return text_trim(value);
}

static struct error *parse_line(const struct command_spec *command, char *line, void *values)
{
	line = text_trim(line);
	if (!*line || *line == '#')
		return NULL;

	char *key = plain_value(strsep(&line, "="));

	if (!strcasecmp(key, "config"))
		return error_usage("a config file cannot name another");
	return options_set(command, key, line ? plain_value(line) : NULL, values);
}

struct error *config_parse(const struct command_spec *command, struct buffer *text, void *values)
{
	char *rest = text->data ? text_skip_mark(text->data) : NULL;

	if (strlen(buffer_text(text)) != text->len)
		return error_usage("it is not plain text; save it as UTF-8");
	for (size_t number = 1; rest; number++) {
		bool has_two_endings = !strncmp(rest + strcspn(rest, "\r\n"), "\r\n", 2);
		struct error *err = parse_line(command, strsep(&rest, "\r\n"), values);

		if (err)
			return error_wrap(err, "line %zu", number);
		rest = rest ? rest + has_two_endings : NULL;
	}
	return NULL;
}
