/* What look-ahead traces saw of one routine, as counts on the arcs of its graph. */
#pragma once

#include "fdo/routine.h"

/* For an arc that traces cannot see, such as one that is only a last resort. */
#define UNSEEN (-1)

/* The two arrays are NULL if no trace began in the binary. */
struct trace_counts {
	double *traversals;  /* by arc */
	double *starts;      /* by instruction: the samples on it that have a trace */
	double instructions; /* that the traces ran here */
	double cut;          /* traces that ended here before their length */
	/* Both are 0 until exposures_estimate has set them: */
	double share;    /* of the samples here that have a trace */
	double exposure; /* how many traversals a flow of 1 is expected to get */
};

/* `parts` is the routine's code. */
void trace_counts_init(struct trace_counts *counts, const struct routine *routine,
                       const extent_list *parts, const struct traces *traces);
void trace_counts_free(struct trace_counts *counts);
/* Call after the flow has been solved. Moves its branch ratios toward those that the traces saw. */
void trace_counts_correct(const struct trace_counts *counts, struct routine *routine);
