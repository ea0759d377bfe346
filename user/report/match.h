/* What `tallyprof check` prints. */
#pragma once

#include "base/buffer.h"
#include "fdo/staleness.h"

struct match_report {
	const struct staleness *staleness;
	double least_percent;
	uint64_t top; /* how many functions to list; 0 for all */
};

bool match_is_enough(const struct match_report *report);
void match_write_text(const struct match_report *report, struct buffer *out);
void match_write_json(const struct match_report *report, struct buffer *out);
