/*
 * A profile has file offsets, and pprof and OTLP want addresses in mappings. This makes up a
 * mapping for each segment that is used, at its link-time address.
 */
#pragma once

#include "profile/profile.h"

struct mapping {
	uint32_t binary, segment; /* NOT_FOUND for all that lies outside the binary's segments */
	uint64_t start, limit, offset;
	bool has_lines;
};

struct mappings {
	const struct profile *profile;
	uint64_t spacing;
	TABLE(struct mapping) rows;
};

/*
 * Each position-independent binary is loaded `spacing` bytes after the one before. With 0, all keep
 * their link-time addresses, and so overlap.
 */
void mappings_init(struct mappings *mappings, const struct profile *profile, uint64_t spacing);
void mappings_free(struct mappings *mappings);
/*
 * Gives the index of the location's mapping, which a later call may yet extend. *address is 0 for a
 * location that is known by its name.
 */
uint32_t mappings_locate(struct mappings *mappings, const struct location *location,
                         uint64_t *address);
