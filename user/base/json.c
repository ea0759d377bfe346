#include "base/json.h"

#include <inttypes.h>

#include "base/text.h"

static void new_line(struct json *json)
{
	buffer_printf(json->out, "\n%*s", json->depth * 2, "");
}

static struct buffer *begin_item(struct json *json, const char *key)
{
	if (json->has_items)
		buffer_putc(json->out, ',');
	if (json->depth)
		new_line(json);
	if (key) {
		text_add_json(json->out, key);
		buffer_puts(json->out, ": ");
	}
	json->has_items = true;
	return json->out;
}

void json_open(struct json *json, const char *key, char bracket)
{
	buffer_putc(begin_item(json, key), bracket);
	json->depth++;
	json->has_items = false;
}

void json_close(struct json *json, char bracket)
{
	json->depth--;
	if (json->has_items)
		new_line(json);
	buffer_putc(json->out, bracket);
	json->has_items = true;
	if (!json->depth)
		new_line(json);
}

void json_string(struct json *json, const char *key, const char *value)
{
	if (value)
		text_add_json(begin_item(json, key), value);
	else
		buffer_puts(begin_item(json, key), "null");
}

void json_uint(struct json *json, const char *key, uint64_t value)
{
	buffer_printf(begin_item(json, key), "%" PRIu64, value);
}

void json_double(struct json *json, const char *key, double value)
{
	buffer_printf(begin_item(json, key), "%.6g", value);
}

void json_bool(struct json *json, const char *key, bool value)
{
	buffer_puts(begin_item(json, key), value ? "true" : "false");
}
