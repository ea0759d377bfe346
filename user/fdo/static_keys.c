#include "fdo/static_keys.h"

#include "fdo/function_set.h"

/*
 * Each label costs a search of its function's graph. Labels beyond this many arcs stay undecided.
 */
#define MAX_ARCS_SEARCHED (1 << 26)

struct key_search {
	struct kernel_tables *tables;
	TABLE(uint64_t) flipped;  /* keys */
	VEC(uint32_t) candidates; /* labels */
	uint64_t arcs_searched;
};

static void judge_label(struct key_search *search, const struct block_counts *counts,
                        const bool *is_reachable, const struct arc *other_way, uint32_t label)
{
	const struct routine *routine = &counts->routine;
	auto_free bool *is_reachable_without = routine_find_reachable(routine, other_way);
	bool has_own_code = false, has_run = false;

	for (uint32_t i = 0; i < routine->blocks.len; i++) {
		if (is_reachable[BLOCK_IN(i)] && !is_reachable_without[BLOCK_IN(i)]) {
			has_own_code = true;
			has_run |= counts->has_run[i];
		}
	}
	if (has_run)
		table_intern(&search->flipped, search->tables->jump_labels.at[label].key);
	else if (has_own_code)
		vec_push(&search->candidates, label);
}

static void judge_function(struct key_search *search, const struct block_counts *counts)
{
	const struct routine *routine = &counts->routine;
	auto_free bool *is_reachable = routine_find_reachable(routine, NULL);

	vec_each (arc, &routine->graph.arcs) {
		if (!routine_is_against_bias(routine, arc) ||
		    search->arcs_searched > MAX_ARCS_SEARCHED)
			continue;

		const struct jump_label *label =
			vec_floor(&search->tables->jump_labels,
		                  block_last(routine, BLOCK_OF(arc->from))->address);

		search->arcs_searched += routine->graph.arcs.len;
		judge_label(search, counts, is_reachable, arc,
		            label - search->tables->jump_labels.at);
	}
}

void static_keys_find_unchanged(struct kernel_tables *tables, const struct observed *observed,
                                struct elf_file *file, const struct symtab *symbols)
{
	struct key_search search = { .tables = tables };
	struct function_set functions;

	/* Supposing that of every label makes the graphs show which way the file does not take. */
	vec_each (label, &tables->jump_labels)
		label->is_unchanged = true;
	function_set_init(&functions, observed, file, symbols);
	table_init_set(&search.flipped);
	vec_each (function, &functions.all)
		judge_function(&search, &(*function)->counts);
	vec_each (label, &tables->jump_labels)
		label->is_unchanged = false;
	vec_each (index, &search.candidates) {
		struct jump_label *label = &tables->jump_labels.at[*index];

		label->is_unchanged = table_find(&search.flipped, label->key) == NOT_FOUND;
	}
	vec_free(&search.candidates);
	table_free(&search.flipped);
	function_set_free(&functions);
}
