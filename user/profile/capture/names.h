/* How the agent names the files in its directory. See fleet/spool.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CAPTURE_SUFFIX ".tally"
#define NAME_TIME_FORM "%Y%m%dT%H%M%SZ"
#define MARKS_FOLDER "sent"

struct window_name {
	uint64_t start_ns; /* rounded down to a second */
	uint64_t run, number;
};

/* What follows "window-TIME-RUN-NUMBER" in a file's name; NULL if that is not how it begins. */
const char *window_name_parse(const char *name, struct window_name *out);
