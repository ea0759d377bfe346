/* A line profile in the order in which files hold it. */
#pragma once

#include "fdo/line_profile.h"

/* An instance or a line, under its owner; or a call's target, under its line. */
struct listed {
	uint32_t owner, index;
	struct line_key line;
	uint64_t count;
	const char *name; /* NULL for a line */
};

struct listed_span {
	const struct listed *at;
	size_t len;
};

struct listing {
	VEC(struct listed) instances, lines, targets;
};

void listing_init(struct listing *listing, const struct line_profile *profile);
void listing_free(struct listing *listing);
#define auto_listing __attribute__((cleanup(listing_free)))

/* By line, then by falling count. The owner of the functions is NOT_FOUND. */
struct listed_span listing_instances(const struct listing *listing, uint32_t owner);
struct listed_span listing_lines(const struct listing *listing, uint32_t instance);
struct listed_span listing_targets(const struct listing *listing, uint32_t line);
