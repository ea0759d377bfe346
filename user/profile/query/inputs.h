/* Reads and sums captures, one at a time, so that memory follows the distinct rows alone. */
#pragma once

#include "base/notes.h"
#include "profile/query/filter.h"

struct input_options {
	struct filter filter;
	bool skip_damaged;
	void (*show_progress)(void *context, size_t done, size_t total); /* may be NULL */
	struct error *(*read)(void *context, const char *path, struct profile **out);
	void *context;
};

/* Each path is a file, a directory with *.tally files at any depth, or "-". */
struct error *inputs_read(char *const *paths, size_t count, const struct input_options *options,
                          struct notes *notes, struct profile **out);
