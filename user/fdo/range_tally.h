/* How many ranges of code, from branch records or traces, cover each instruction of a routine. */
#pragma once

#include "fdo/routine.h"

struct range_tally {
	int64_t running; /* ranges that cover the instruction */
	int64_t passing; /* those that also go on to the next */
	uint64_t starts; /* those that begin at it */
};

/* One for each instruction. Add the ranges, finish it, and free it. */
struct range_tally *range_tally_new(const struct routine *routine);
/* Takes those of a settled list that begin in one part of the routine. */
void range_tally_add(struct range_tally *tallies, const struct routine *routine,
                     const struct symbol_extent *part, const transfer_list *ranges);
void range_tally_finish(struct range_tally *tallies, const struct routine *routine);
