/* Names locations from their binaries' DWARF, by jobs, since those files may hang or be huge. */
#pragma once

#include "symbolize/source_lines.h"
#include "symbolize/symbolizer.h"

struct line_jobs {
	const struct symbolizer_setup *setup;
	uint64_t round; /* the names of an earlier one come too late, and are dropped */
	size_t unfinished;
};

/* Starts to name these locations of the profile, which are all in that image's binary. */
void line_jobs_add(struct line_jobs *jobs, struct image *image, const location_list *locations);
/* Returns when all have their names or are late. The late ones keep those from the symbols. */
void line_jobs_await(struct line_jobs *jobs);
