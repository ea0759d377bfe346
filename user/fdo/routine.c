#include "fdo/routine.h"

static void add_taken_jumps(struct routine *routine, const transfer_list *taken)
{
	vec_each (jump, &routine->code) {
		if (jump->transfer != TRANSFER_JUMP || jump->target)
			continue;
		transfers_each_from (branch, taken, jump->address, 1)
			vec_push(&routine->jumps, { .from = branch->from, .to = branch->to });
	}
	jumps_settle(&routine->jumps);
}

static void split_into_blocks(struct routine *routine, const struct instruction *entry)
{
	const instruction_list *code = &routine->code;
	auto_free bool *is_target = must_calloc(code->len, sizeof(bool));
	bool is_reached = false, begins = true;

	is_target[entry - code->at] = true;
	vec_each (jump, &routine->jumps)
		if (instruction_at(code, jump->to))
			is_target[instruction_at(code, jump->to) - code->at] = true;
	for (uint32_t i = 0; i < code->len; i++) {
		bool is_padding = !is_reached && !is_target[i] && code->at[i].work == WORK_PADDING;

		if (begins || is_target[i] ||
		    is_padding != routine->blocks.at[routine->blocks.len - 1].is_padding)
			vec_push(&routine->blocks,
			         { .first = i, .count = 0, .is_padding = is_padding });
		routine->blocks.at[routine->blocks.len - 1].count++;
		is_reached = !is_padding && instruction_after(code, &code->at[i]);
		begins = code->at[i].transfer == TRANSFER_BRANCH ||
		         !instruction_after(code, &code->at[i]);
	}
	routine->entry_block = routine_block_at(routine, entry);
}

uint32_t routine_block_at(const struct routine *routine, const struct instruction *instruction)
{
	uint32_t index = instruction - routine->code.at, low = 0, high = routine->blocks.len;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		*(routine->blocks.at[middle].first <= index ? &low : &high) = middle;
	}
	return low;
}

double routine_executions(const struct routine *routine)
{
	double executions = 0;

	for (size_t i = 0; i < routine->blocks.len; i++)
		executions += routine->graph.arcs.at[i].flow * routine->blocks.at[i].count;
	return executions;
}

static void add_arc(struct routine *routine, uint32_t from, uint32_t to, bool is_last_resort)
{
	vec_push(&routine->graph.arcs, { .from = from, .to = to, .cost = is_last_resort });
}

bool routine_is_against_bias(const struct routine *routine, const struct arc *arc)
{
	size_t index = arc - routine->graph.arcs.at;

	if (index <= routine->blocks.len || index >= routine->first_jump_arc + routine->jumps.len)
		return false;
	return block_last(routine, BLOCK_OF(arc->from))->bias ==
	       (index < routine->first_jump_arc ? BIAS_TAKEN : BIAS_NOT_TAKEN);
}

static void add_known_arcs(struct routine *routine)
{
	const instruction_list *code = &routine->code;

	for (uint32_t i = 0; i < routine->blocks.len; i++)
		add_arc(routine, BLOCK_IN(i), BLOCK_OUT(i), false);
	add_arc(routine, OUTSIDE, BLOCK_IN(routine->entry_block), false);
	for (uint32_t i = 0; i < routine->blocks.len; i++) {
		const struct instruction *last = block_last(routine, i);

		if (last->transfer == TRANSFER_RETURN)
			add_arc(routine, BLOCK_OUT(i), OUTSIDE, false);
		else if (instruction_after(code, last) && !routine->blocks.at[i].is_padding &&
		         i + 1 != routine->entry_block)
			add_arc(routine, BLOCK_OUT(i), BLOCK_IN(i + 1), false);
	}
	routine->first_jump_arc = routine->graph.arcs.len;
	vec_each (jump, &routine->jumps) {
		const struct instruction *target = instruction_at(code, jump->to);

		add_arc(routine,
		        BLOCK_OUT(routine_block_at(routine, instruction_at(code, jump->from))),
		        target     ? BLOCK_IN(routine_block_at(routine, target))
		        : jump->to ? OUTSIDE
		                   : UNKNOWN_TARGETS,
		        false);
	}
	vec_each (arc, &routine->graph.arcs)
		if (routine_is_against_bias(routine, arc))
			arc->cost = 1;
}

struct search {
	uint32_t *first_arc, *next_arc; /* 1 + the arcs at each node, in the search's direction */
	bool *is_seen;
	bool is_backward;
};

/* `closed` is an arc that it does not follow, or NULL. */
static struct search search_new(const struct flow_graph *graph, bool is_backward,
                                const struct arc *closed)
{
	struct search search = { .first_arc = must_calloc(graph->nodes, sizeof(uint32_t)),
		                 .next_arc = must_calloc(graph->arcs.len, sizeof(uint32_t)),
		                 .is_seen = must_calloc(graph->nodes, sizeof(bool)),
		                 .is_backward = is_backward };

	for (uint32_t i = 0; i < graph->arcs.len; i++) {
		const struct arc *arc = &graph->arcs.at[i];
		uint32_t *first = &search.first_arc[is_backward ? arc->to : arc->from];

		if (arc == closed)
			continue;
		search.next_arc[i] = *first;
		*first = i + 1;
	}
	return search;
}

static void search_free(struct search *search)
{
	free(search->first_arc);
	free(search->next_arc);
	free(search->is_seen);
}

static void mark_from(const struct flow_graph *graph, const struct search *search, uint32_t start)
{
	auto_vec VEC(uint32_t) pending = { 0 };

	vec_push(&pending, start);
	while (pending.len) {
		uint32_t node = pending.at[--pending.len];

		if (search->is_seen[node])
			continue;
		search->is_seen[node] = true;
		for (uint32_t arc = search->first_arc[node]; arc; arc = search->next_arc[arc - 1])
			vec_push(&pending, search->is_backward ? graph->arcs.at[arc - 1].from
			                                       : graph->arcs.at[arc - 1].to);
	}
}

/*
 * The flow solver needs every node to be reachable from the entry, and to reach the exit. This adds
 * arcs into landing pads and unknown switch cases or, going backward, out of endless loops and dead
 * ends.
 */
static void connect_strays(struct routine *routine, bool is_backward)
{
	struct flow_graph *graph = &routine->graph;
	struct search search = search_new(graph, is_backward, NULL);

	mark_from(graph, &search, OUTSIDE);
	for (uint32_t step = 0; step < routine->blocks.len; step++) {
		uint32_t i = is_backward ? routine->blocks.len - 1 - step : step;
		uint32_t node = is_backward ? BLOCK_OUT(i) : BLOCK_IN(i);

		if (search.is_seen[node])
			continue;
		add_arc(routine, is_backward ? node : UNKNOWN_TARGETS, is_backward ? OUTSIDE : node,
		        is_backward || routine->blocks.at[i].is_padding ||
		                block_first(routine, i)->is_recovery);
		mark_from(graph, &search, node);
	}
	search_free(&search);
}

bool *routine_find_reachable(const struct routine *routine, const struct arc *closed)
{
	struct search search = search_new(&routine->graph, false, closed);

	search.is_seen[OUTSIDE] = true; /* it leads back in, to the strays */
	mark_from(&routine->graph, &search, BLOCK_IN(routine->entry_block));

	bool *is_reachable = take(search.is_seen);

	search_free(&search);
	return is_reachable;
}

bool routine_read(struct routine *routine, struct elf_file *file, const extent_list *parts,
                  const transfer_list *taken)
{
	*routine = (struct routine){ 0 };
	decode_parts(file, parts, &routine->code);

	const struct instruction *entry = instruction_at(&routine->code, parts->at[0].start);

	if (!entry) {
		routine_free(routine);
		return false;
	}
	jumps_list(file, &routine->code, entry->address, &routine->jumps);
	if (taken)
		add_taken_jumps(routine, taken);
	split_into_blocks(routine, entry);
	routine->graph.nodes = BLOCK_IN(routine->blocks.len);
	add_known_arcs(routine);
	add_arc(routine, UNKNOWN_TARGETS, OUTSIDE, false); /* routine_indirect_exit */
	connect_strays(routine, false);
	add_arc(routine, OUTSIDE, UNKNOWN_TARGETS, true);
	connect_strays(routine, true);
	return true;
}

void routine_free(struct routine *routine)
{
	vec_free(&routine->code);
	vec_free(&routine->jumps);
	vec_free(&routine->blocks);
	flow_graph_free(&routine->graph);
}
