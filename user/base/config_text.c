#include "base/config_text.h"

#include <string.h>

#include "base/text.h"

/* If a quoted word or label's value begins at `at`, its closing quote; else NULL. */
static char *closing_quote(const char *value, char *at)
{
	bool opens = (*at == '"' || *at == '\'') && (at == value || strchr("=,; \t", at[-1]));

	return opens ? strchr(at + 1, *at) : NULL;
}

char *config_text_value(char *value)
{
	value = text_trim(value);

	char *close = closing_quote(value, value);

	if (close && strchr("#", close[1 + strspn(close + 1, " \t")])) {
		*close = '\0';
		return value + 1;
	}
	for (char *at = value; *at; at++) {
		close = closing_quote(value, at);
		if (close) {
			at = close;
		} else if (*at == '#' && (at == value || at[-1] == ' ' || at[-1] == '\t')) {
			*at = '\0';
			break;
		}
	}
	return text_trim(value);
}

struct error *config_text_visit(struct buffer *text,
                                struct error *(*visit)(char *line, void *context), void *context)
{
	char *rest = text->data ? text_skip_mark(text->data) : NULL;

	if (strlen(buffer_text(text)) != text->len)
		return error_usage("it is not plain text; save it as UTF-8");
	for (size_t number = 1; rest; number++) {
		bool has_two_endings = !strncmp(rest + strcspn(rest, "\r\n"), "\r\n", 2);
		char *line = text_trim(strsep(&rest, "\r\n"));
		struct error *err = *line && *line != '#' ? visit(line, context) : NULL;

		if (err)
			return error_wrap(err, "line %zu", number);
		rest = rest ? rest + has_two_endings : NULL;
	}
	return NULL;
}
