/* A set of labels is one string: a line "KEY=VALUE\n" for each, in the order of their keys. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct label {
	const char *key, *value; /* not NUL-terminated */
	int key_size, value_size;
};

/* Takes the next label off the front of a set. False at its end. */
bool labels_next(const char **labels, struct label *out);
bool label_is(const struct label *label, const char *key);
/* Adds, replaces or, with a NULL value, removes a label. A line break in value becomes a space. */
void labels_set(struct buffer *labels, const char *key, const char *value);
/* The same for a user's "KEY=VALUE" that has passed label_check. */
void labels_set_pair(struct buffer *labels, const char *pair);
bool labels_have_pair(const char *labels, const char *pair);
struct error *label_check(const char *pair);
