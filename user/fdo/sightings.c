#include "fdo/sightings.h"

struct explainer {
	sighting_table *table;
	struct function_set *functions;
	struct tail_calls *graph;
};

struct call_sightings sightings_of_call(const sighting_table *table, size_t index)
{
	struct call_sightings all = { .at = &table->at[index] };

	while (index + all.len < table->len && all.at[all.len].call == all.at->call)
		all.len++;
	return all;
}

const struct sighting *sighting_of(const sighting_table *table,
                                   const struct function_set *functions,
                                   const struct instruction *call, uint32_t function)
{
	uint32_t index = table_find(table, { .call = call, .leaf = functions->by_piece[function] });

	return index == NOT_FOUND ? NULL : &table->at[index];
}

/*
 * An indirect call goes to a function whose address is taken. This looks for those among the leaf
 * and all that lead to it. `is_sure` is set unless another of them may be the one.
 */
static uint32_t find_first(const struct explainer *explainer, const struct sighting *sighting,
                           bool *is_sure)
{
	auto_vec function_list origins = { 0 };
	uint32_t leaf = sighting->leaf->piece, taken = 0, seen = 0, last_taken = leaf,
		 last_seen = leaf;
	bool is_complete = tail_calls_list_origins(explainer->graph, leaf, &origins);

	vec_each (origin, &origins) {
		if (!tail_calls_is_address_taken(explainer->graph, *origin))
			continue;
		last_taken = *origin;
		taken++;
		if (sighting_of(explainer->table, explainer->functions, sighting->call, *origin)) {
			last_seen = *origin;
			seen++;
		}
	}
	/* If no tail call leads to the leaf, a pointer did, also if it was not found. */
	*is_sure = is_complete && (taken == 1 || origins.len == 1);
	if (*is_sure)
		return last_taken;
	if (tail_calls_is_address_taken(explainer->graph, leaf))
		return leaf;
	*is_sure = seen == 1;
	return *is_sure ? last_seen : NOT_FOUND;
}

static void mark_as_run(struct function_set *functions, uint32_t piece)
{
	struct live_function *function =
		function_set_add(functions, functions->map.pieces.at[piece].start);

	if (function)
		function->counts.has_run[function->counts.routine.entry_block] = true;
}

static void explain(const struct explainer *explainer, struct sighting *sighting)
{
	bool is_sure = true;

	sighting->first = sighting->call->target ? code_map_entry(&explainer->functions->map,
	                                                          sighting->call->target)
	                                         : find_first(explainer, sighting, &is_sure);
	if (sighting->first == NOT_FOUND || !is_sure ||
	    !tail_calls_find_chain(explainer->graph, sighting->first, sighting->leaf->piece,
	                           &sighting->chain))
		sighting->chain.length = 0;
	for (uint32_t i = 0; i + 1 < sighting->chain.length; i++)
		mark_as_run(explainer->functions, sighting->chain.functions[i]);
}

void sightings_collect(sighting_table *out, struct function_set *functions,
                       struct tail_calls *graph, const transfer_list *leaves)
{
	struct explainer explainer = { .table = out, .functions = functions, .graph = graph };

	table_init(out, caller);
	vec_each (row, leaves) {
		struct live_function *leaf = function_set_find(functions, row->to),
				     *caller = function_set_find(functions, row->from);
		const struct instruction *call = function_instruction(caller, row->from);

		if (leaf && !functions->map.pieces.at[leaf->piece].is_part && call &&
		    call->transfer == TRANSFER_CALL)
			table_row(out, { .call = call, .leaf = leaf, .caller = caller })->samples +=
				(double)row->count;
	}
	vec_each (sighting, out)
		explain(&explainer, sighting);
}
