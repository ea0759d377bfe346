/* The places in functions at which a profile has counts, or a build has code. */
#pragma once

#include "fdo/line_profile.h"

struct position {
	uint32_t function; /* a name */
	struct line_key line;
	uint32_t callee; /* a name, for a call, inlined or not; 0 for the line itself */
};

/* Sorted by all fields, in their order. */
struct position_span {
	const struct position *at;
	size_t len;
};

/* Add to `set`, and seal it before the first look-up. */
struct positions {
	TABLE(struct position) set;
	VEC(struct position) sorted;
};

void positions_init(struct positions *positions);
void positions_seal(struct positions *positions);
void positions_free(struct positions *positions);

bool positions_have(const struct positions *positions, struct position position);
struct position_span positions_of(const struct positions *positions, uint32_t function);
/* Those of one function's positions that have this offset. */
struct position_span positions_at(struct position_span positions, uint32_t offset);
/* Takes those with the lowest offset off one function's positions. Empty at the end. */
struct position_span positions_take_line(struct position_span *positions);
