#include "fdo/exposures.h"

#include <math.h>

/* Until a function has about this many samples, it is taken to be traced like the whole binary. */
#define FEW_FOR_SHARE 8
/*
 * A function's size, as a sum of executions, lies between what its traces and its samples say. The
 * samples get up to this much of the say, and half of that when they are FEW_FOR_SIZE.
 */
#define SAMPLES_SAY 0.7
#define FEW_FOR_SIZE 3
/* The chi-square distance at which samples with and without traces are of different work. */
#define DIFFERENT_WORK 0.25

struct sums_of_samples {
	double all, traced;
};

static struct sums_of_samples sum_samples(const struct block_counts *counts, uint32_t first,
                                          uint32_t count)
{
	struct sums_of_samples sums = { 0 };

	for (uint32_t i = first; i < first + count; i++) {
		sums.all += counts->samples[i];
		sums.traced += counts->traces.starts[i];
	}
	return sums;
}

static struct sums_of_samples sum_function(const struct block_counts *counts)
{
	return sum_samples(counts, 0, counts->routine.code.len);
}

/*
 * Traces speak for the samples that have none too, unless those fall in other blocks. They do when
 * captures of different work are summed.
 */
static bool is_of_different_work(const struct block_counts *counts)
{
	struct sums_of_samples whole = sum_function(counts);
	double share = whole.traced / whole.all, chi_square = 0, freedom = -1;

	if (!(share > 0 && share < 1))
		return false;
	vec_each (block, &counts->routine.blocks) {
		struct sums_of_samples own = sum_samples(counts, block->first, block->count);

		if (own.all > 0) {
			chi_square += pow(own.traced - share * own.all, 2) /
			              (own.all * share * (1 - share));
			freedom++;
		}
	}
	/* Chance explains up to four standard deviations. */
	chi_square -= freedom + 4 * sqrt(2 * freedom);
	return chi_square > DIFFERENT_WORK * whole.all * share * (1 - share);
}

/* Adds the traversals that the samples without a trace would have had, by their own estimate. */
static void impute_traversals(struct block_counts *counts)
{
	struct trace_counts *traces = &counts->traces;
	const struct flow_graph *graph = &counts->routine.graph;
	auto_free double *untraced = must_calloc(counts->routine.code.len, sizeof(*untraced));
	struct block_counts rest = *counts;

	for (size_t i = 0; i < counts->routine.code.len; i++)
		untraced[i] = fmax(0, counts->samples[i] - traces->starts[i]);
	rest.samples = untraced;
	rest.traces.exposure = 0;
	block_counts_estimate(&rest);
	counts->routine.graph = rest.routine.graph;
	traces->exposure /= traces->share;
	for (size_t i = 0; i < graph->arcs.len; i++)
		if (traces->traversals[i] != UNSEEN)
			traces->traversals[i] += traces->exposure * graph->arcs.at[i].flow;
}

static void expose(struct block_counts *counts, double usual_share, double usual_exposure)
{
	struct trace_counts *traces = &counts->traces;
	struct sums_of_samples samples = sum_function(counts);

	traces->share =
		(samples.traced + FEW_FOR_SHARE * usual_share) / (samples.all + FEW_FOR_SHARE);
	if (!(traces->instructions > 0))
		return;

	double by_traces = traces->instructions / (usual_exposure * traces->share / usual_share);
	double by_samples = routine_executions(&counts->routine);
	double say = SAMPLES_SAY * samples.all / (samples.all + FEW_FOR_SIZE);

	traces->exposure = traces->instructions / (pow(by_samples, say) * pow(by_traces, 1 - say));
	if (is_of_different_work(counts))
		impute_traversals(counts);
}

bool exposures_estimate(const struct function_set *functions)
{
	struct sums_of_samples samples = { 0 };
	double traced_instructions = 0, executions = 0;

	if (!functions->traces->first_ranges.len)
		return false;
	vec_each (function, &functions->all) {
		const struct block_counts *counts = &(*function)->counts;
		struct sums_of_samples own = sum_function(counts);

		samples.all += own.all;
		samples.traced += own.traced;
		traced_instructions += counts->traces.instructions;
		executions += own.all > 0 ? routine_executions(&counts->routine) : 0;
	}
	if (!(samples.traced > 0 && executions > 0))
		return false;
	vec_each (function, &functions->all)
		expose(&(*function)->counts, samples.traced / samples.all,
		       traced_instructions / executions);
	return true;
}
