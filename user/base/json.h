/* Writes indented JSON. `key` names a member; it is NULL inside an array and at the top. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct json {
	struct buffer *out;
	int depth;
	bool has_items;
};

/* bracket is '{' or '['; close it with '}' or ']'. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
/* NULL is written as null. */
void json_string(struct json *json, const char *key, const char *value);
void json_uint(struct json *json, const char *key, uint64_t value);
void json_double(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
