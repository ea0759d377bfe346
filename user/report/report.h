/* What `tallyprof report` prints. */
#pragma once

#include "base/buffer.h"
#include "profile/query/breakdown.h"

struct report {
	const struct profile *profile;
	const struct profile *base; /* or NULL */
	struct view view;
	VEC(enum grouping) groupings;
	uint64_t top; /* rows of each list; 0 for all */
	int columns;
	bool in_colour;
};

void report_write_text(const struct report *report, struct buffer *out);
void report_write_json(const struct report *report, struct buffer *out);

/* Threads that wait this long for a CPU, for each unit of time that they run, are starved. */
#define STARVED_RATIO 0.25

static inline bool is_starved(struct load load)
{
	return load.runnable > load.running * (1 + STARVED_RATIO);
}
