#include "cli/config.h"

#include <string.h>

#include "base/config_text.h"

struct destination {
	const struct command_spec *command;
	void *values;
};

static struct error *parse_line(char *line, void *context)
{
	const struct destination *to = context;
	char *key = config_text_value(strsep(&line, "="));

	if (!strcasecmp(key, "config"))
		return error_usage("a config file cannot name another");
	return options_set(to->command, key, line ? config_text_value(line) : NULL, to->values);
}

struct error *config_parse(const struct command_spec *command, struct buffer *text, void *values)
{
	return config_text_visit(text, parse_line,
	                         &(struct destination){ .command = command, .values = values });
}
