/*
 * Executions from timer samples. Each sampled routine is estimated alone, and then again with what
 * its callers and callees say: a call ran as often as its callee's samples from there, over their
 * number for each entry; and a routine is entered as often as the calls to it ran.
 */
#include <math.h>

#include "fdo/flow_listing.h"

/* The relative variance of a routine's own time for one call, between the places that call it. */
#define CALL_VARIANCE 0.1
#define ENTRY_VARIANCE 0.05

/* Summed over the direct callers of a function. */
struct callers {
	double calls, samples, evidence;
};

/* A place that calls a function, or jumps to its start. */
struct call_site {
	uint64_t address;
	struct live_function *caller, *callee;
	uint32_t block, is_direct;
	double samples; /* in the callee itself, called from here */
};

struct estimator {
	struct function_set functions;
	TABLE(struct call_site) sites;
};

static struct call_site *site_of(struct estimator *estimator, struct live_function *caller,
                                 const struct instruction *call, struct live_function *callee)
{
	return table_row(&estimator->sites,
	                 { .address = call->address,
	                   .caller = caller,
	                   .callee = callee,
	                   .block = routine_block_at(&caller->counts.routine, call),
	                   .is_direct = call->target == callee->start });
}

static void find_sites(struct estimator *estimator, const transfer_list *leaves)
{
	const struct function_set *functions = &estimator->functions;

	vec_each (caller, &functions->all) {
		vec_each (call, &(*caller)->counts.routine.code) {
			struct live_function *callee =
				call->transfer == TRANSFER_CALL
					? function_set_find(functions, call->target)
					: NULL;

			if (callee && callee->start == call->target)
				site_of(estimator, *caller, call, callee);
		}
	}
	vec_each (leaf, leaves) {
		struct live_function *callee = function_set_find(functions, leaf->to),
				     *caller = function_set_find(functions, leaf->from);
		const struct instruction *call = function_instruction(caller, leaf->from);

		/*
		 * If the caller's instruction calls another function directly, the callee was
		 * reached by a tail call, and this is not its call site.
		 */
		if (callee && !functions->map.pieces.at[callee->piece].is_part && call &&
		    call->transfer == TRANSFER_CALL &&
		    (!call->target || call->target == callee->start))
			site_of(estimator, caller, call, callee)->samples += (double)leaf->count;
	}
}

static const struct arc *arc_of(const struct call_site *site)
{
	return &site->caller->counts.routine.graph.arcs.at[site->block];
}

static void estimate_each(const struct function_set *functions)
{
	vec_each (function, &functions->all)
		function_estimate(*function);
}

static void exchange_hints(const struct estimator *estimator)
{
	auto_free struct callers *sums =
		must_calloc(estimator->functions.map.pieces.len, sizeof(*sums));

	vec_each (site, &estimator->sites) {
		const struct live_function *callee = site->callee;
		const struct arc *arc = arc_of(site);

		if (!site->is_direct || site->caller == callee || !(callee->samples > 0))
			continue;
		vec_push(&site->caller->counts.hints,
		         { .arc = site->block,
		           .samples = site->samples,
		           .cost = callee->samples / callee->entries,
		           .variance = CALL_VARIANCE + 1 / callee->entry_evidence });
		sums[callee->piece].calls += arc->flow;
		sums[callee->piece].samples += site->samples;
		sums[callee->piece].evidence += arc->flow / (1 + arc->samples) * arc->flow;
	}
	vec_each (each, &estimator->functions.all) {
		struct live_function *function = *each;
		const struct callers *callers = &sums[function->piece];

		if (!(callers->samples > function->samples / 2))
			continue;

		double entries = callers->calls * function->samples / callers->samples;
		double strength = callers->calls * callers->calls / callers->evidence;

		vec_push(&function->counts.hints, { .arc = function->counts.routine.blocks.len,
		                                    .samples = strength,
		                                    .cost = strength / entries,
		                                    .variance = ENTRY_VARIANCE });
	}
}

/* How many of the callee's entries came from here, if each of them takes as long. */
static double share_of_entries(const struct call_site *site)
{
	const struct live_function *callee = site->callee;

	return callee->samples > 0 ? callee->entries * site->samples / callee->samples : 0;
}

/* Where an indirect call has several targets, its count is shared out by those entries. */
static void list_indirect_calls(const struct estimator *estimator,
                                const struct flow_listing *listing)
{
	struct place {
		uint64_t address;
		double entries;
	};
	TABLE(struct place) places;

	table_init(&places, entries);
	vec_each (site, &estimator->sites)
		table_row(&places, { .address = site->address })->entries += share_of_entries(site);
	vec_each (site, &estimator->sites) {
		double all = table_row(&places, { .address = site->address })->entries,
		       flow = arc_of(site)->flow;
		/*
		 * Calls beyond the targets' entries went to functions that have no samples, or lie
		 * elsewhere.
		 */
		uint64_t count =
			site->is_direct || !(all > 0)
				? 0
				: flow_listing_count(listing, fmin(flow, 2 * all) *
		                                                      share_of_entries(site) / all);

		if (count)
			vec_push(&listing->out->calls, { .from = site->address,
			                                 .to = site->callee->start,
			                                 .count = count });
	}
	table_free(&places);
}

void executions_estimate(struct executions *out, const struct observed *observed,
                         struct elf_file *file, const struct symtab *symbols)
{
	struct estimator estimator;
	struct function_set *functions = &estimator.functions;
	struct flow_listing listing = flow_listing_new(&functions->map, observed->in_profile, out);

	out->method = COUNTS_ESTIMATED;
	function_set_init(functions, observed, file, symbols);
	table_init(&estimator.sites, samples);
	find_sites(&estimator, &observed->leaves);
	estimate_each(functions);
	exchange_hints(&estimator);
	estimate_each(functions);
	vec_each (function, &functions->all)
		flow_listing_add(&listing, *function);
	list_indirect_calls(&estimator, &listing);
	/* Code with no symbol cannot be decoded. */
	vec_each (row, &observed->samples)
		if (!function_instruction(function_set_find(functions, row->address), row->address))
			vec_push(&out->instructions,
			         { .address = row->address,
			           .count = flow_listing_count(&listing, (double)row->count) });
	table_free(&estimator.sites);
	function_set_free(functions);
}
