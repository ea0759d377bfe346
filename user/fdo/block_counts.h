/*
 * How often each block of one routine ran, from its samples. The unit is that of one sample on one
 * simple instruction.
 */
#pragma once

#include "fdo/trace_counts.h"

/*
 * Evidence on an arc's flow from outside the routine. It suggests a flow of samples / cost. The arc
 * may be any that is not a last resort.
 */
struct hint {
	uint32_t arc;
	double samples, cost;
	double variance; /* relative; the part that more samples would not reduce */
};

struct block_counts {
	struct routine routine;
	double *samples; /* by instruction */
	bool *has_run;   /* by block: it was sampled or traced, or on a stack */
	VEC(struct hint) hints;
	struct trace_counts traces;
};

/* Call once the routine has been read. */
void block_counts_init(struct block_counts *counts);
void block_counts_free(struct block_counts *counts);
/* Sets the flow of every arc of the routine's graph. */
void block_counts_estimate(struct block_counts *counts);
/* How many samples bear on the entry count: those outside loops. */
double block_counts_entry_evidence(const struct block_counts *counts);
/* By block: whether the samples show that it runs far less than what leads to it. Free it. */
bool *block_counts_find_cold(const struct block_counts *counts);
