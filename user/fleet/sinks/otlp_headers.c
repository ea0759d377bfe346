#include "fleet/sinks/otlp_headers.h"

#include <ctype.h>
#include <string.h>

#include "base/config_text.h"
#include "base/text.h"
#include "fleet/sinks/settings.h"

/* A shorter word is no secret, and hiding each "1" would spoil the message. */
#define SHORTEST_HIDDEN 4

/* These say where a request goes, where it ends, or how it and its answer are encoded. */
static const char *const reserved_names[] = {
	"Accept-Encoding",
	"Connection",
	"Content-Encoding",
	"Content-Length",
	"Content-Type",
	"Expect",
	"Host",
	"Keep-Alive",
	"Proxy-Connection",
	"TE",
	"Trailer",
	"Transfer-Encoding",
	"Upgrade",
	OTLP_VERSION_HEADER,
};

/* What may stand before a list that was copied from a shell script or an environment file. */
static const char *const variables[] = {
	"OTEL_EXPORTER_OTLP_HEADERS=",
	"OTEL_EXPORTER_OTLP_PROFILES_HEADERS=",
};

static struct error *check_name(const char *name, const char *earlier)
{
	size_t size = strlen(name), count = 0;

	if (!settings_has_only(name, NAME_LETTERS))
		return error_usage("a header's name takes letters, digits and - _ .");
	if (!strncmp(name, "OTEL_", strlen("OTEL_")))
		return error_usage(
			"of the OTEL_ variables, only OTEL_EXPORTER_OTLP_HEADERS belongs here");
	for (size_t i = 0; i < ARRAY_LEN(reserved_names); i++)
		if (!strcasecmp(name, reserved_names[i]))
			return error_usage("%s is for tallyprof to set; remove it",
			                   reserved_names[i]);
	for (; *earlier; earlier = strchr(earlier, '\n') + 1, count++)
		if (!strncasecmp(earlier, name, size) && earlier[size] == ':')
			return error_usage("this header was given before; keep one of them");
	return count < MAX_OTLP_HEADERS
	               ? NULL
	               : error_usage("there may be at most %d headers", MAX_OTLP_HEADERS);
}

static struct error *add_header(struct buffer *out, const char *name, const char *value)
{
	TRY(check_name(name, buffer_text(out)));
	/* A token in Base64, alone on its line, may end in = or ==. */
	if (!value[strspn(value, "= ")])
		return error_usage("a header needs a name and a value; write `Name: value`");
	if (*value == '"' || *value == '\'')
		return error_usage(
			"a value's quotes are not closed at its end; write `Name: \"value\"`");
	for (const unsigned char *at = (const unsigned char *)value; *at; at++)
		if (*at < ' ' || *at > '~')
			return error_usage("a header's value takes only printable ASCII");
	buffer_printf(out, "%s: %s\n", name, value);
	return out->len < MAX_SECRET
	               ? NULL
	               : error_usage("the headers must be under %d bytes together", MAX_SECRET);
}

/* In place. False if a % is not followed by two digits, or stands for a NUL. */
static bool decode_percents(char *text)
{
	for (const char *from = text; (*text = *from); text++) {
		if (*from++ != '%')
			continue;
		if (!isxdigit((unsigned char)from[0]) || !isxdigit((unsigned char)from[1]))
			return false;
		*text = (char)strtol((char[]){ from[0], from[1], '\0' }, NULL, 16);
		if (!*text)
			return false;
		from += 2;
	}
	return true;
}

static struct error *add_list(struct buffer *out, char *list)
{
	while (list && *list) {
		char *value = strsep(&list, ",");
		const char *name = text_trim(strsep(&value, "="));

		if (!value)
			return error_usage(
				"write `Name: value`, or `name=value,name=value` with %%2C for "
				"a comma in a value");
		value = config_text_value(value);
		if (!decode_percents(value))
			return error_usage(
				"after `name=`, a %% begins an escape such as %%20; write "
				"%%25, or `Name: value`");
		TRY(add_header(out, name, value));
	}
	return NULL;
}

static char *skip_prefix(char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

static struct error *parse_line(char *line, void *out)
{
	line = skip_prefix(line, "export ");
	for (size_t i = 0; i < ARRAY_LEN(variables); i++)
		line = skip_prefix(line, variables[i]);
	/* Quotes around the whole line, as they are around an argument of curl. */
	if (*line == '"' || *line == '\'')
		line = config_text_value(line);
	if (line[strcspn(line, ":=")] != ':')
		return add_list(out, config_text_value(line));

	const char *name = text_trim(strsep(&line, ":"));

	return add_header(out, name, config_text_value(line));
}

struct error *otlp_headers_parse(struct buffer *text, struct buffer *out)
{
	TRY(config_text_visit(text, parse_line, out));
	/* It may be in the middle of being rewritten, and a request that gets 401 is lost. */
	return out->len ? NULL : error_usage("it has no headers; write `Name: value` on a line");
}

static void hide_word(const char *original, struct buffer *message, const char *word)
{
	size_t size = strlen(word);

	for (const char *at = original; size >= SHORTEST_HIDDEN && (at = strstr(at, word)); at++)
		memset(message->data + (at - original), '*', size);
}

void otlp_headers_hide(const char *headers, struct buffer *message)
{
	auto_free char *copy = must_strdup(headers);
	/* One word may be a part of another, which must still be found once that one is hidden. */
	auto_free char *original = must_strdup(buffer_text(message));

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, " "); /* the name */
		while (line)
			hide_word(original, message, strsep(&line, " "));
	}
}
