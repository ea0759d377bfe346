#include "fdo/trace_counts.h"

#include <math.h>

#include "fdo/range_tally.h"

/* A branch's ratio moves halfway to that of the traces when its rarer way was seen this often. */
#define HALFWAY_TRAVERSALS 3

static double count_taken(const transfer_list *branches, const struct jump *jump)
{
	transfers_each_from (branch, branches, jump->from, 1)
		if (branch->to == jump->to)
			return (double)branch->count;
	return 0;
}

static void count_blocks(struct trace_counts *counts, const struct routine *routine,
                         const struct range_tally *tallies)
{
	for (uint32_t i = 0; i < routine->blocks.len; i++) {
		const struct block *block = &routine->blocks.at[i];
		double instructions = 0;

		for (uint32_t j = block->first; j < block->first + block->count; j++)
			instructions += (double)tallies[j].running;
		counts->traversals[i] = instructions / block->count;
		counts->instructions += instructions;
	}
}

static void count_exits(struct trace_counts *counts, const struct routine *routine,
                        const struct range_tally *tallies, const transfer_list *branches)
{
	for (uint32_t i = routine->blocks.len + 1; i < routine->first_jump_arc; i++) {
		const struct instruction *last =
			block_last(routine, BLOCK_OF(routine->graph.arcs.at[i].from));

		if (last->transfer == TRANSFER_BRANCH)
			counts->traversals[i] = (double)tallies[last - routine->code.at].passing;
	}
	vec_each (jump, &routine->jumps) {
		const struct instruction *from = instruction_at(&routine->code, jump->from);

		if (from->transfer == TRANSFER_BRANCH || !from->target)
			counts->traversals[routine->first_jump_arc + (jump - routine->jumps.at)] =
				count_taken(branches, jump);
	}
}

static double sum_from(const transfer_list *list, const extent_list *parts)
{
	double sum = 0;

	vec_each (part, parts)
		transfers_each_from (transfer, list, part->start, part->size)
			sum += (double)transfer->count;
	return sum;
}

void trace_counts_init(struct trace_counts *counts, const struct routine *routine,
                       const extent_list *parts, const struct traces *traces)
{
	*counts = (struct trace_counts){ 0 };
	if (!traces->first_ranges.len)
		return;

	auto_free struct range_tally *tallies = range_tally_new(routine);

	vec_each (part, parts)
		range_tally_add(tallies, routine, part, &traces->first_ranges);
	counts->starts = must_calloc(routine->code.len, sizeof(double));
	for (size_t i = 0; i < routine->code.len; i++)
		counts->starts[i] = (double)tallies[i].starts;
	vec_each (part, parts)
		range_tally_add(tallies, routine, part, &traces->later_ranges);
	range_tally_finish(tallies, routine);
	counts->traversals = must_calloc(routine->graph.arcs.len, sizeof(double));
	for (size_t i = 0; i < routine->graph.arcs.len; i++)
		counts->traversals[i] = UNSEEN;
	/* Nearly every trace that reaches its length ends after a branch, so only these have a
	 * range without one. */
	counts->cut = fmax(0, sum_from(&traces->first_ranges, parts) +
	                              sum_from(&traces->later_ranges, parts) -
	                              sum_from(&traces->branches, parts));
	count_blocks(counts, routine, tallies);
	count_exits(counts, routine, tallies, &traces->branches);
}

void trace_counts_free(struct trace_counts *counts)
{
	free(counts->traversals);
	free(counts->starts);
}

struct departures {
	double traversals, flow;
};

/*
 * Traces begin and end inside a routine, so its blocks are not all equally exposed, and the flow
 * leans toward those that are more so. The arcs out of one block are. So each arc's share of what
 * leaves its block is corrected by its traversals, and the flow is rebuilt from those shares at its
 * old size.
 */
void trace_counts_correct(const struct trace_counts *counts, struct routine *routine)
{
	struct flow_graph *graph = &routine->graph;
	auto_free struct departures *nodes = must_calloc(graph->nodes, sizeof(*nodes));
	auto_free double *odds = must_calloc(graph->arcs.len, sizeof(*odds));
	double executions = routine_executions(routine);

	for (size_t i = 0; i < graph->arcs.len; i++) {
		if (counts->traversals[i] == UNSEEN)
			continue;
		nodes[graph->arcs.at[i].from].traversals += counts->traversals[i];
		nodes[graph->arcs.at[i].from].flow += graph->arcs.at[i].flow;
	}
	for (size_t i = 0; i < graph->arcs.len; i++) {
		const struct arc *arc = &graph->arcs.at[i];
		const struct departures *node = &nodes[arc->from];

		odds[i] = arc->flow;
		if (counts->traversals[i] != UNSEEN)
			odds[i] *= (counts->traversals[i] + HALFWAY_TRAVERSALS) /
			           (node->traversals * arc->flow / node->flow + HALFWAY_TRAVERSALS);
	}
	if (flow_follow_odds(graph, odds))
		flow_scale(graph, executions / routine_executions(routine));
}
