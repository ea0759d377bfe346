#include "fdo/flow_listing.h"

#include <math.h>

/* Counts for one sample. Fewer if they might not fit the 32 bits of a branch weight. */
#define COUNTS_PER_SAMPLE 100
#define FINE_COUNTS_PER_SAMPLE 10000
#define LARGEST_COUNT 1e9

struct flow_listing flow_listing_new(struct code_map *map, uint64_t hottest, bool is_fine,
                                     struct executions *out)
{
	return (struct flow_listing){ .map = map,
		                      .scale = fmin(is_fine ? FINE_COUNTS_PER_SAMPLE
		                                            : COUNTS_PER_SAMPLE,
		                                    LARGEST_COUNT / (double)hottest),
		                      .out = out };
}

uint64_t flow_listing_count(const struct flow_listing *listing, double flow)
{
	return llround(fmin(flow * listing->scale, 2 * LARGEST_COUNT));
}

static void add_transfer(const struct flow_listing *listing, transfer_list *list, uint64_t from,
                         uint64_t to, double flow)
{
	uint64_t count = flow_listing_count(listing, flow);

	if (count)
		vec_push(list, { .from = from, .to = to, .count = count });
}

static void list_fall_throughs(const struct flow_listing *listing, const struct routine *routine)
{
	for (uint32_t i = routine->blocks.len + 1; i < routine->first_jump_arc; i++) {
		const struct arc *arc = &routine->graph.arcs.at[i];
		const struct instruction *last = block_last(routine, BLOCK_OF(arc->from));

		if (arc->to != OUTSIDE)
			add_transfer(listing,
			             last->transfer == TRANSFER_BRANCH
			                     ? &listing->out->branches
			                     : &listing->out->fall_throughs,
			             last->address, last[1].address, arc->flow);
	}
}

static void list_jumps(const struct flow_listing *listing, const struct routine *routine)
{
	struct executions *out = listing->out;

	vec_each (jump, &routine->jumps) {
		const struct arc *arc = routine_jump_arc(routine, jump);

		if (arc->to == UNKNOWN_TARGETS)
			continue;
		add_transfer(listing,
		             arc->to != OUTSIDE ? &out->branches
		             : code_map_entry(listing->map, jump->to) != NOT_FOUND
		                     ? &out->calls
		                     : &out->crossings,
		             jump->from, jump->to, arc->flow);
	}
}

/*
 * A block that ran though no known jump leads to it is a case of the function's only unresolved
 * jump, if it has one. Otherwise it is entered from an unknown place, as a landing pad is.
 */
static void list_strays(const struct flow_listing *listing, const struct block_counts *counts)
{
	const struct routine *routine = &counts->routine;
	uint64_t source = 0, unresolved = 0;

	vec_each (jump, &routine->jumps)
		if (!jump->to)
			source = unresolved++ ? 0 : jump->from;
	vec_each (arc, &routine->graph.arcs)
		if (arc->from == UNKNOWN_TARGETS && arc->to != OUTSIDE &&
		    counts->has_run[BLOCK_OF(arc->to)] &&
		    !routine->blocks.at[BLOCK_OF(arc->to)].is_padding)
			add_transfer(listing,
			             source ? &listing->out->branches : &listing->out->crossings,
			             source, block_first(routine, BLOCK_OF(arc->to))->address,
			             arc->flow);
}

static void list_instructions(const struct flow_listing *listing, const struct block_counts *counts)
{
	const struct routine *routine = &counts->routine;
	auto_free bool *is_cold = block_counts_find_cold(counts);

	for (size_t i = 0; i < routine->blocks.len; i++) {
		uint64_t count =
			is_cold[i] ? 0
				   : flow_listing_count(listing, routine->graph.arcs.at[i].flow);

		count += !count && counts->has_run[i];
		if (routine->blocks.at[i].is_padding || !(count || is_cold[i]))
			continue;
		for (const struct instruction *instruction = block_first(routine, i);
		     instruction <= block_last(routine, i); instruction++) {
			vec_push(&listing->out->instructions,
			         { .address = instruction->address, .count = count });
			if (count && instruction->transfer == TRANSFER_CALL && instruction->target)
				vec_push(&listing->out->calls, { .from = instruction->address,
				                                 .to = instruction->target,
				                                 .count = count });
		}
	}
}

void flow_listing_add(const struct flow_listing *listing, const struct live_function *function)
{
	uint64_t entries = flow_listing_count(listing, function->entries);

	list_instructions(listing, &function->counts);
	list_fall_throughs(listing, &function->counts.routine);
	list_jumps(listing, &function->counts.routine);
	list_strays(listing, &function->counts);
	/* The function has run, so it gets at least one entry. */
	if (!listing->map->pieces.at[function->piece].is_part)
		vec_push(&listing->out->entries,
		         { .address = function->start, .count = entries ? entries : 1 });
}
