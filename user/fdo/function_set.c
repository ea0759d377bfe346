#include "fdo/function_set.h"

struct live_function *function_set_add(struct function_set *set, uint64_t address)
{
	uint32_t piece = code_map_function(&set->map, address);
	auto_vec extent_list parts = { 0 };
	struct routine routine;

	if (piece == NOT_FOUND || set->is_tried[piece])
		return function_set_find(set, address);
	set->is_tried[piece] = true;
	code_map_list_parts(&set->map, piece, &parts);
	if (!routine_read(&routine, set->map.file, &parts, &set->traces->branches))
		return NULL;

	struct live_function *function = must_calloc(1, sizeof(*function));

	*function = (struct live_function){ .piece = piece,
		                            .start = set->map.pieces.at[piece].start,
		                            .counts.routine = routine };
	block_counts_init(&function->counts);
	trace_counts_init(&function->counts.traces, &routine, &parts, set->traces);
	for (size_t i = 0; function->counts.traces.traversals && i < routine.blocks.len; i++)
		function->counts.has_run[i] = function->counts.traces.traversals[i] > 0;
	vec_push(&set->all, function);
	set->by_piece[piece] = function;
	return function;
}

struct live_function *function_set_find(const struct function_set *set, uint64_t address)
{
	uint32_t piece = code_map_piece(&set->map, address);

	return piece == NOT_FOUND ? NULL : set->by_piece[set->map.pieces.at[piece].function];
}

const struct instruction *function_instruction(const struct live_function *function,
                                               uint64_t address)
{
	const struct instruction *found =
		function ? vec_floor(&function->counts.routine.code, address) : NULL;

	return found && address < found->address + found->size ? found : NULL;
}

static void place_samples(struct function_set *set, const address_counts *rows, bool are_leaves)
{
	vec_each (row, rows) {
		struct live_function *function = function_set_add(set, row->address);
		const struct instruction *instruction =
			function_instruction(function, row->address);

		if (!instruction)
			continue;
		function->counts.has_run[routine_block_at(&function->counts.routine, instruction)] =
			true;
		if (are_leaves)
			function->counts.samples[instruction - function->counts.routine.code.at] +=
				(double)row->count;
	}
}

void function_set_init(struct function_set *set, const struct observed *observed,
                       struct elf_file *file, const struct symtab *symbols)
{
	*set = (struct function_set){ .traces = &observed->traces };
	code_map_init(&set->map, file, symbols);
	set->by_piece = must_calloc(set->map.pieces.len, sizeof(*set->by_piece));
	set->is_tried = must_calloc(set->map.pieces.len, sizeof(*set->is_tried));
	place_samples(set, &observed->samples, true);
	place_samples(set, &observed->callers, false);
	vec_each (range, &observed->traces.later_ranges)
		function_set_add(set, range->from);
	vec_each (leaf, &observed->leaves) {
		struct live_function *function = function_set_find(set, leaf->to);

		if (function)
			function->samples += (double)leaf->count;
	}
}

void function_set_free(struct function_set *set)
{
	vec_each (function, &set->all) {
		block_counts_free(&(*function)->counts);
		free(*function);
	}
	vec_free(&set->all);
	free(set->by_piece);
	free(set->is_tried);
	code_map_free(&set->map);
}

void function_estimate(struct live_function *function)
{
	block_counts_estimate(&function->counts);
	function->entries = routine_entry(&function->counts.routine)->flow;
	function->entry_evidence = block_counts_entry_evidence(&function->counts);
	function->counts.hints.len = 0;
}
