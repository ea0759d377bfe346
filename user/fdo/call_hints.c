#include "fdo/call_hints.h"

/* The relative variance of a function's own time for one call, between the places that call it. */
#define CALL_VARIANCE 0.1
#define ENTRY_VARIANCE 0.05

/*
 * A direct call, or all tail calls of one function to another, whose every execution enters the
 * callee: at once, or through forwarders.
 */
struct call_site {
	struct live_function *caller, *callee;
	const struct instruction *call; /* NULL for tail calls */
	uint64_t target;                /* of those */
	double samples;                 /* in the callee itself, from here */
};

/* What is known of the ways into one function. */
struct callers {
	double calls, samples, evidence; /* summed over the sites that count them */
	double unexplained;              /* samples that may have come by any tail call */
};

struct exchange {
	const struct function_set *functions;
	struct tail_calls *graph;
	TABLE(struct call_site) sites;
	struct callers *callers; /* by piece */
};

static bool is_forwarder(const struct exchange *exchange, uint32_t function)
{
	return tail_calls_exits(exchange->graph, function)->is_forwarder;
}

/* These count also where the callee has no sample from them. */
static void add_direct_calls(struct exchange *exchange, struct live_function *caller)
{
	vec_each (call, &caller->counts.routine.code) {
		struct live_function *callee =
			call->transfer == TRANSFER_CALL
				? function_set_find(exchange->functions, call->target)
				: NULL;

		if (callee && callee->start == call->target)
			table_intern(&exchange->sites,
			             { .caller = caller, .callee = callee, .call = call });
	}
}

/* Goes back along the chain from the leaf, for as long as each step is sure to end there. */
static void add_sighting(struct exchange *exchange, const struct sighting *sighting)
{
	const struct function_set *functions = exchange->functions;
	const uint32_t *chain = sighting->chain.functions;

	if (!sighting->chain.length) {
		exchange->callers[sighting->leaf->piece].unexplained += sighting->samples;
		return;
	}
	for (uint32_t i = sighting->chain.length - 1; i; i--) {
		if (functions->by_piece[chain[i - 1]])
			table_row(&exchange->sites,
			          { .caller = functions->by_piece[chain[i - 1]],
			            .callee = sighting->leaf,
			            .target = functions->map.pieces.at[chain[i]].start })
				->samples += sighting->samples;
		if (!is_forwarder(exchange, chain[i - 1]))
			return;
	}
	if (sighting->call->target)
		table_row(&exchange->sites, { .caller = sighting->caller,
		                              .callee = sighting->leaf,
		                              .call = sighting->call })
			->samples += sighting->samples;
}

/* The arc carries `share` of the site's executions. */
static void hint_to_caller(const struct call_site *site, const struct arc *arc, double share)
{
	const struct live_function *callee = site->callee;

	vec_push(&site->caller->counts.hints,
	         { .arc = arc - site->caller->counts.routine.graph.arcs.at,
	           .samples = site->samples * share,
	           .cost = callee->samples / callee->entries,
	           .variance = CALL_VARIANCE + 1 / callee->entry_evidence });
}

/* `block` is the arc of the block that calls, whose samples say how well the flow is known. */
static void count_calls(struct callers *callers, double flow, const struct arc *block,
                        double samples)
{
	callers->calls += flow;
	callers->samples += samples;
	callers->evidence += flow / (1 + block->samples * flow / block->flow) * flow;
}

static void use_call(const struct exchange *exchange, const struct call_site *site)
{
	const struct routine *routine = &site->caller->counts.routine;
	const struct arc *block = &routine->graph.arcs.at[routine_block_at(routine, site->call)];

	hint_to_caller(site, block, 1);
	count_calls(&exchange->callers[site->callee->piece], block->flow, block, site->samples);
}

static void use_tail_calls(const struct exchange *exchange, const struct call_site *site)
{
	const struct routine *routine = &site->caller->counts.routine;
	struct callers *callers = &exchange->callers[site->callee->piece];
	double flow = 0;

	if (site->samples <= callers->unexplained)
		return;
	vec_each (jump, &routine->jumps)
		flow += jump->to == site->target ? routine_jump_arc(routine, jump)->flow : 0;
	vec_each (jump, &routine->jumps) {
		const struct arc *arc = routine_jump_arc(routine, jump);

		if (jump->to != site->target)
			continue;
		hint_to_caller(site, arc, arc->flow / flow);
		/* What passes through a forwarder is counted where that was called. */
		if (site->caller->samples > 0 && !is_forwarder(exchange, site->caller->piece))
			count_calls(callers, arc->flow,
			            &routine->graph.arcs.at[BLOCK_OF(arc->from)],
			            site->samples * arc->flow / flow);
	}
}

static void hint_to_callee(struct live_function *function, const struct callers *callers)
{
	if (!(callers->samples > function->samples / 2))
		return;

	double entries = callers->calls * function->samples / callers->samples;
	double strength = callers->calls * callers->calls / callers->evidence;

	vec_push(&function->counts.hints, { .arc = function->counts.routine.blocks.len,
	                                    .samples = strength,
	                                    .cost = strength / entries,
	                                    .variance = ENTRY_VARIANCE });
}

void call_hints_exchange(const struct function_set *functions, struct tail_calls *graph,
                         const sighting_table *sightings)
{
	auto_free struct callers *callers =
		must_calloc(functions->map.pieces.len, sizeof(*callers));
	struct exchange exchange = { .functions = functions, .graph = graph, .callers = callers };

	table_init(&exchange.sites, samples);
	vec_each (function, &functions->all)
		add_direct_calls(&exchange, *function);
	vec_each (sighting, sightings)
		add_sighting(&exchange, sighting);
	vec_each (site, &exchange.sites) {
		if (site->caller == site->callee || !(site->callee->samples > 0))
			continue;
		if (site->call)
			use_call(&exchange, site);
		else
			use_tail_calls(&exchange, site);
	}
	vec_each (function, &functions->all)
		hint_to_callee(*function, &callers[(*function)->piece]);
	table_free(&exchange.sites);
}
