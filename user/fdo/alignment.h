/*
 * Where the lines of a profiled function are in a new build of it. Nothing of their text is known,
 * so this lines up what is: the pattern of lines with and without code, their discriminators, and
 * the functions that they call.
 */
#pragma once

#include "fdo/positions.h"

enum line_fate {
	LINE_STAYED, /* at its offset, though optimization may have left nothing of it */
	LINE_MOVED,
	LINE_CHANGED, /* it has no counterpart, in a part of the function that was edited */
};

struct aligned_line {
	uint32_t offset;
	enum line_fate fate;
	int32_t shift; /* of one that has moved */
};
typedef VEC(struct aligned_line) aligned_lines;

/* Replaces out with a line for each offset of `profiled`, in their order. */
void align_lines(struct position_span profiled, struct position_span built, aligned_lines *out);
