/*
 * Executions from timer samples. Each sampled routine is estimated alone, and then again with what
 * its callers and callees say: a call ran as often as its callee's samples from there, over their
 * number for each entry; and a routine is entered as often as the calls to it ran.
 */
#include <math.h>

#include "base/table.h"
#include "fdo/block_counts.h"
#include "fdo/executions.h"

/* The relative variance of a routine's own time for one call, between the places that call it. */
#define CALL_VARIANCE 0.1
#define ENTRY_VARIANCE 0.05
/* Counts for one sample. Fewer if they might not fit the 32 bits of a branch weight. */
#define COUNTS_PER_SAMPLE 100
#define LARGEST_COUNT 1e9

struct code {
	struct symbol_extent extent;
	struct block_counts counts;
	bool is_part;
	double samples; /* those whose caller is known */
	double entries, entry_evidence;
	double calls, samples_of_calls, call_evidence; /* over its direct callers */
};

/* A place that calls a function, or jumps to its start. */
struct call_site {
	uint64_t address;
	uint32_t caller, callee; /* functions */
	uint32_t block, is_direct;
	double samples; /* in the callee itself, called from here */
};

struct estimator {
	const struct observed *observed;
	VEC(struct code) functions;
	TABLE(struct call_site) sites;
	double scale;
};

static struct code *function_at(const struct estimator *estimator, uint64_t address)
{
	struct code *function = vec_floor(&estimator->functions, address);

	return function && address - function->extent.start < function->extent.size ? function
	                                                                            : NULL;
}

static void read_functions(struct estimator *estimator, struct elf_file *file,
                           const struct symtab *symbols)
{
	auto_vec address_list seen = { 0 };

	vec_each (row, &estimator->observed->samples)
		vec_push(&seen, row->address);
	vec_each (row, &estimator->observed->callers)
		vec_push(&seen, row->address);
	vec_sort(&seen, compare_leading_u64);
	vec_each (address, &seen) {
		struct code function = { 0 };
		const char *name = function_at(estimator, *address)
		                           ? NULL
		                           : symtab_lookup(symbols, *address, &function.extent);

		if (!name || function_at(estimator, function.extent.start) ||
		    (estimator->functions.len &&
		     function.extent.start <
		             estimator->functions.at[estimator->functions.len - 1].extent.start) ||
		    !routine_read(&function.counts.routine, file, function.extent.start,
		                  function.extent.size))
			continue;
		function.is_part = is_function_part(name);
		block_counts_init(&function.counts);
		vec_push(&estimator->functions, function);
	}
}

static const struct instruction *instruction_around(const struct code *function, uint64_t address)
{
	const struct instruction *found =
		function ? vec_floor(&function->counts.routine.code, address) : NULL;

	return found && address < found->address + found->size ? found : NULL;
}

static void place_samples(const struct estimator *estimator, const address_counts *rows,
                          bool are_leaves)
{
	vec_each (row, rows) {
		struct code *function = function_at(estimator, row->address);
		const struct instruction *instruction = instruction_around(function, row->address);

		if (!instruction)
			continue;
		function->counts.has_run[routine_block_at(&function->counts.routine, instruction)] =
			true;
		if (are_leaves)
			function->counts.samples[instruction - function->counts.routine.code.at] +=
				(double)row->count;
	}
}

static struct call_site *site_of(struct estimator *estimator, const struct code *caller,
                                 const struct instruction *call, const struct code *callee)
{
	return table_row(&estimator->sites,
	                 { .address = call->address,
	                   .caller = caller - estimator->functions.at,
	                   .callee = callee - estimator->functions.at,
	                   .block = routine_block_at(&caller->counts.routine, call),
	                   .is_direct = call->target == callee->extent.start });
}

static void find_sites(struct estimator *estimator)
{
	vec_each (caller, &estimator->functions) {
		vec_each (call, &caller->counts.routine.code) {
			const struct code *callee = call->transfer == TRANSFER_CALL
			                                    ? function_at(estimator, call->target)
			                                    : NULL;

			if (callee && callee->extent.start == call->target)
				site_of(estimator, caller, call, callee);
		}
	}
	vec_each (leaf, &estimator->observed->leaves) {
		struct code *callee = function_at(estimator, leaf->to),
			    *caller = function_at(estimator, leaf->from);
		const struct instruction *call = instruction_around(caller, leaf->from);

		if (callee)
			callee->samples += (double)leaf->count;
		/*
		 * If the caller's instruction calls another function directly, the callee was
		 * reached by a tail call, and this is not its call site.
		 */
		if (callee && !callee->is_part && call && call->transfer == TRANSFER_CALL &&
		    (!call->target || call->target == callee->extent.start))
			site_of(estimator, caller, call, callee)->samples += (double)leaf->count;
	}
}

static const struct arc *arc_of(const struct estimator *estimator, const struct call_site *site)
{
	return &estimator->functions.at[site->caller].counts.routine.graph.arcs.at[site->block];
}

static void estimate_each(const struct estimator *estimator)
{
	vec_each (function, &estimator->functions) {
		block_counts_estimate(&function->counts);
		function->entries = routine_entry(&function->counts.routine)->flow;
		function->entry_evidence = block_counts_entry_evidence(&function->counts);
		function->calls = function->samples_of_calls = function->call_evidence = 0;
		function->counts.hints.len = 0;
	}
}

static void exchange_hints(const struct estimator *estimator)
{
	vec_each (site, &estimator->sites) {
		struct code *caller = &estimator->functions.at[site->caller],
			    *callee = &estimator->functions.at[site->callee];

		if (!site->is_direct || caller == callee || !(callee->samples > 0))
			continue;
		vec_push(&caller->counts.hints,
		         { .arc = site->block,
		           .samples = site->samples,
		           .cost = callee->samples / callee->entries,
		           .variance = CALL_VARIANCE + 1 / callee->entry_evidence });
		callee->calls += arc_of(estimator, site)->flow;
		callee->samples_of_calls += site->samples;
		callee->call_evidence += arc_of(estimator, site)->flow /
		                         (1 + arc_of(estimator, site)->samples) *
		                         arc_of(estimator, site)->flow;
	}
	vec_each (function, &estimator->functions) {
		if (!(function->samples_of_calls > function->samples / 2))
			continue;

		double entries = function->calls * function->samples / function->samples_of_calls;
		double strength = function->calls * function->calls / function->call_evidence;

		vec_push(&function->counts.hints, { .arc = function->counts.routine.blocks.len,
		                                    .samples = strength,
		                                    .cost = strength / entries,
		                                    .variance = ENTRY_VARIANCE });
	}
}

static uint64_t scaled(const struct estimator *estimator, double flow)
{
	return llround(fmin(flow * estimator->scale, 2 * LARGEST_COUNT));
}

static void list_transfers(const struct estimator *estimator, const struct code *function,
                           const struct symtab *symbols, struct executions *out)
{
	const struct routine *routine = &function->counts.routine;
	const struct arc *end = routine->graph.arcs.at + routine->graph.arcs.len;

	for (const struct arc *arc = routine_entry(routine); arc < end; arc++) {
		if (arc->from < FIRST_BLOCK_NODE || !scaled(estimator, arc->flow))
			continue;

		const struct block *from = &routine->blocks.at[BLOCK_OF(arc->from)];
		const struct instruction *last = &routine->code.at[from->first + from->count - 1];
		struct symbol_extent target = { 0 };
		const char *name = symtab_lookup(symbols, last->target, &target);

		if (last->transfer != TRANSFER_BRANCH && last->transfer != TRANSFER_JUMP)
			continue;
		if (arc->to >= FIRST_BLOCK_NODE)
			vec_push(&out->branches,
			         { .from = last->address,
			           .to = routine->code
			                         .at[routine->blocks.at[BLOCK_OF(arc->to)].first]
			                         .address,
			           .count = scaled(estimator, arc->flow) });
		else if (name && target.start == last->target && !is_function_part(name))
			vec_push(&out->calls, { .from = last->address,
			                        .to = last->target,
			                        .count = scaled(estimator, arc->flow) });
	}
}

static void list_instructions(const struct estimator *estimator, const struct code *function,
                              struct executions *out)
{
	const struct routine *routine = &function->counts.routine;
	auto_free bool *is_cold = block_counts_find_cold(&function->counts);

	for (size_t i = 0; i < routine->blocks.len; i++) {
		const struct block *block = &routine->blocks.at[i];
		uint64_t count = is_cold[i] ? 0 : scaled(estimator, routine->graph.arcs.at[i].flow);

		count += !count && function->counts.has_run[i];
		if (block->is_padding || !(count || is_cold[i]))
			continue;
		vec_each (instruction, (&(instruction_list){ .at = routine->code.at + block->first,
		                                             .len = block->count })) {
			vec_push(&out->instructions,
			         { .address = instruction->address, .count = count });
			if (count && instruction->transfer == TRANSFER_CALL && instruction->target)
				vec_push(&out->calls, { .from = instruction->address,
				                        .to = instruction->target,
				                        .count = count });
		}
	}
	/* The function was on a stack, so it gets at least one entry. */
	uint64_t entries = scaled(estimator, function->entries);

	if (!function->is_part)
		vec_push(&out->entries,
		         { .address = function->extent.start, .count = entries ? entries : 1 });
}

/* How many of the callee's entries came from here, if each of them takes as long. */
static double share_of_entries(const struct estimator *estimator, const struct call_site *site)
{
	const struct code *callee = &estimator->functions.at[site->callee];

	return callee->samples > 0 ? callee->entries * site->samples / callee->samples : 0;
}

/* Where an indirect call has several targets, its count is shared out by those entries. */
static void list_indirect_calls(const struct estimator *estimator, struct executions *out)
{
	struct place {
		uint64_t address;
		double entries;
	};
	TABLE(struct place) places;

	table_init(&places, entries);
	vec_each (site, &estimator->sites)
		table_row(&places, { .address = site->address })->entries +=
			share_of_entries(estimator, site);
	vec_each (site, &estimator->sites) {
		double all = table_row(&places, { .address = site->address })->entries,
		       flow = arc_of(estimator, site)->flow;
		/*
		 * Calls beyond the targets' entries went to functions that have no samples, or lie
		 * elsewhere.
		 */
		uint64_t count = site->is_direct || !(all > 0)
		                         ? 0
		                         : scaled(estimator,
		                                  fmin(flow, 2 * all) *
		                                          share_of_entries(estimator, site) / all);

		if (count)
			vec_push(&out->calls,
			         { .from = site->address,
			           .to = estimator->functions.at[site->callee].extent.start,
			           .count = count });
	}
	table_free(&places);
}

void executions_estimate(struct executions *out, const struct observed *observed,
                         struct elf_file *file, const struct symtab *symbols)
{
	struct estimator estimator = {
		.observed = observed,
		.scale = fmin(COUNTS_PER_SAMPLE, LARGEST_COUNT / (double)observed->in_profile)
	};

	out->method = COUNTS_ESTIMATED;
	table_init(&estimator.sites, samples);
	read_functions(&estimator, file, symbols);
	place_samples(&estimator, &observed->samples, true);
	place_samples(&estimator, &observed->callers, false);
	find_sites(&estimator);
	estimate_each(&estimator);
	exchange_hints(&estimator);
	estimate_each(&estimator);
	vec_each (function, &estimator.functions) {
		list_instructions(&estimator, function, out);
		list_transfers(&estimator, function, symbols, out);
	}
	list_indirect_calls(&estimator, out);
	/* Code with no symbol cannot be decoded. */
	vec_each (row, &observed->samples)
		if (!instruction_around(function_at(&estimator, row->address), row->address))
			vec_push(&out->instructions,
			         { .address = row->address,
			           .count = scaled(&estimator, (double)row->count) });
	vec_each (function, &estimator.functions)
		block_counts_free(&function->counts);
	vec_free(&estimator.functions);
	table_free(&estimator.sites);
}
