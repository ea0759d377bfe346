/*
 * Look-ahead traces give the targets of indirect calls outright. Stacks give them with some doubt.
 *
 * A function under an indirect call is its target unless a tail call led there. So it is listed
 * only if it was entered far more often than tail calls explain: those of the other functions that
 * were sampled under the call, and those of functions too short to have been sampled.
 */
#include "fdo/indirect_calls.h"

#include <math.h>

/* The entries of a short function can be misjudged by about this factor. */
#define MARGIN 4
/* Code that is expected to get this many samples, and has none, did not run. */
#define VISIBLE_SAMPLES 5
/* Promoting a call gains nothing if its target takes as long as this many simple instructions. */
#define LONG_CALL 200
/* In bytes. A function that only passes a call on through a pointer is no larger. */
#define FORWARDER_SIZE 64
/* If this share of the samples have a trace, the traces alone give the targets. */
#define NEARLY_ALL 0.9

struct candidate {
	uint64_t function;       /* as wide as the next member, since a key has no padding */
	double entries, samples; /* under this call */
	double indirect_exits;   /* of itself, and of the functions that it led to */
};

struct lister {
	const struct function_set *functions;
	struct tail_calls *graph;
	const sighting_table *sightings;
	bool has_unsampled_forwarder;
};

/* One indirect call. */
struct call {
	const struct instruction *instruction;
	double flow, samples;
	double indirect_exits; /* of all that was sampled under it */
	TABLE(struct candidate) candidates;
};

/* How many of the leaf's entries came under this call, if each of them takes as long. */
static double entries_of(const struct sighting *sighting)
{
	const struct live_function *leaf = sighting->leaf;

	return leaf->samples > 0 ? leaf->entries * sighting->samples / leaf->samples : 0;
}

static const struct sighting *seen_under(const struct lister *lister, const struct call *call,
                                         uint32_t function)
{
	return sighting_of(lister->sightings, lister->functions, call->instruction, function);
}

/* How often the leaf went on to one of these functions. */
static double exits_to(const struct lister *lister, const struct sighting *sighting,
                       const function_list *callees)
{
	const struct routine *routine = &sighting->leaf->counts.routine;
	const struct code_map *map = &lister->functions->map;
	const struct exits *exits = tail_calls_exits(lister->graph, sighting->leaf->piece);
	double flow = 0;

	if (exits->is_forwarder)
		return function_list_has(callees, exits->callees.at[0]) ? entries_of(sighting) : 0;
	vec_each (jump, &routine->jumps)
		if (routine_jump_arc(routine, jump)->to == OUTSIDE &&
		    function_list_has(callees, code_map_piece(map, jump->to)))
			flow += routine_jump_arc(routine, jump)->flow;
	return entries_of(sighting) * flow / sighting->leaf->entries;
}

/* How often the leaf left by an indirect jump: its own, or that of a callee with no sample. */
static double indirect_exits_of(const struct lister *lister, const struct call *call,
                                const struct sighting *sighting)
{
	const struct exits *exits = tail_calls_exits(lister->graph, sighting->leaf->piece);
	auto_vec function_list unseen = { 0 };
	double share = 0;

	vec_each (callee, &exits->callees)
		if (!seen_under(lister, call, *callee) &&
		    tail_calls_exits(lister->graph, *callee)->has_indirect_jump)
			vec_push(&unseen, *callee);
	if (exits->has_indirect_jump)
		share = routine_indirect_exit(&sighting->leaf->counts.routine)->flow /
		        sighting->leaf->entries;
	return entries_of(sighting) * fmin(share, 1) +
	       (unseen.len ? exits_to(lister, sighting, &unseen) : 0);
}

static void add_candidate(const struct lister *lister, struct call *call,
                          const struct sighting *sighting)
{
	double indirect_exits = indirect_exits_of(lister, call, sighting);

	call->indirect_exits += indirect_exits;
	call->samples += sighting->samples;
	if (sighting->first == NOT_FOUND)
		return;

	struct candidate *candidate = table_row(&call->candidates, { .function = sighting->first });

	candidate->entries = fmax(candidate->entries, entries_of(sighting));
	candidate->samples += sighting->samples;
	candidate->indirect_exits += indirect_exits;
}

/*
 * How many samples `origin` would have under this call, if it had led to the candidate each time.
 */
static double samples_if_through(const struct lister *lister, uint32_t origin,
                                 const struct candidate *candidate, double calls)
{
	const struct exits *exits = tail_calls_exits(lister->graph, origin);
	const struct live_function *thunk = lister->functions->by_piece[origin],
				   *target = lister->functions->by_piece[candidate->function];
	double by_length = calls * exits->least_length;

	/* Under other calls, a thunk shows how many it gets for each of its target's, at least. */
	if (exits->is_forwarder && thunk && target && target->samples > 0)
		return fmax(by_length, thunk->samples * candidate->samples / target->samples);
	return by_length;
}

static bool is_target(const struct lister *lister, const struct call *call,
                      const struct candidate *candidate)
{
	auto_vec function_list origins = { 0 };
	double calls = fmin(candidate->entries, call->flow);
	double tail_calls = call->indirect_exits - candidate->indirect_exits;

	if (!tail_calls_list_origins(lister->graph, candidate->function, &origins) &&
	    calls < VISIBLE_SAMPLES)
		return false;
	for (size_t i = 1; i < origins.len; i++) {
		uint32_t origin = origins.at[i];
		const struct sighting *seen = seen_under(lister, call, origin);

		if (seen && seen->first != candidate->function)
			tail_calls += exits_to(lister, seen, &origins);
		if (!seen && tail_calls_is_address_taken(lister->graph, origin) &&
		    samples_if_through(lister, origin, candidate, calls) < VISIBLE_SAMPLES)
			return false;
	}
	/*
	 * One that jumps on far more often than the call ran, to little else, is jumping to itself.
	 */
	if (candidate->indirect_exits > MARGIN * MARGIN * fmax(call->flow, 1) &&
	    candidate->samples > call->samples / 2)
		return false;
	/*
	 * If the call is too rare to expect a sample, an unsampled forwarder could be behind it. To
	 * doubt all such targets would cost most of a small profile's, so only those that are of no
	 * use go.
	 */
	if (lister->has_unsampled_forwarder && call->flow < 1 &&
	    candidate->samples > LONG_CALL * candidate->entries)
		return false;
	return calls > MARGIN * tail_calls;
}

/* How much of a call's count goes to the targets that traces saw. Stacks account for the rest. */
static double traced_share(const struct traces *traces, const struct live_function *caller,
                           const struct instruction *call)
{
	double share = caller->counts.traces.share;

	return !(traces_count_from(traces, call->address) > 0) ? 0 : share > NEARLY_ALL ? 1 : share;
}

/* Accepts NULL. */
static double untraced_share(const struct live_function *function)
{
	return function ? fmax(0, 1 - function->counts.traces.share) : 1;
}

/* The call's count is shared out by the entries of its targets. */
static void list_call(const struct lister *lister, const struct flow_listing *listing,
                      struct call_sightings sightings)
{
	const struct routine *caller = &sightings.at->caller->counts.routine;
	struct call call = { .instruction = sightings.at->call };
	double entries = 0, rest = 1 - traced_share(lister->functions->traces, sightings.at->caller,
	                                            call.instruction);

	call.flow = caller->graph.arcs.at[routine_block_at(caller, call.instruction)].flow;
	table_init(&call.candidates, entries);
	vec_each (sighting, &sightings)
		add_candidate(lister, &call, sighting);
	vec_each (candidate, &call.candidates) {
		if (!is_target(lister, &call, candidate))
			candidate->entries = 0;
		if (rest < 1)
			candidate->entries *=
				untraced_share(lister->functions->by_piece[candidate->function]);
		entries += candidate->entries;
	}
	vec_each (candidate, &call.candidates) {
		/*
		 * Calls beyond the targets' entries went to functions that are unknown or in doubt.
		 */
		uint64_t count =
			candidate->entries > 0
				? flow_listing_count(listing, fmin(rest * call.flow, 2 * entries) *
		                                                      candidate->entries / entries)
				: 0;

		if (count)
			vec_push(&listing->out->calls,
			         { .from = call.instruction->address,
			           .to = listing->map->pieces.at[candidate->function].start,
			           .count = count });
	}
	table_free(&call.candidates);
}

/* Whether a pointer can lead to a short function that jumps through another, and has no sample. */
static bool has_unsampled_forwarder(const struct lister *lister, struct code_map *map)
{
	for (uint32_t i = 0; i < map->pieces.len; i++)
		if (map->pieces.at[i].size <= FORWARDER_SIZE && !lister->functions->by_piece[i] &&
		    tail_calls_is_address_taken(lister->graph, i) &&
		    code_map_entry(map, map->pieces.at[i].start) == i &&
		    tail_calls_exits(lister->graph, i)->has_indirect_jump)
			return true;
	return false;
}

static void list_traced_calls(const struct flow_listing *listing, const struct traces *traces,
                              const struct live_function *caller)
{
	const struct routine *routine = &caller->counts.routine;

	vec_each (call, &routine->code) {
		if (call->transfer != TRANSFER_CALL || call->target)
			continue;

		double flow = routine->graph.arcs.at[routine_block_at(routine, call)].flow *
		              traced_share(traces, caller, call);
		double traced = traces_count_from(traces, call->address);

		transfers_each_from (branch, &traces->branches, call->address, 1) {
			uint64_t count =
				flow_listing_count(listing, flow * (double)branch->count / traced);

			if (count && code_map_entry(listing->map, branch->to) != NOT_FOUND)
				vec_push(
					&listing->out->calls,
					{ .from = branch->from, .to = branch->to, .count = count });
		}
	}
}

void indirect_calls_list(const struct flow_listing *listing, const struct function_set *functions,
                         struct tail_calls *graph, const sighting_table *sightings)
{
	struct lister lister = { .functions = functions, .graph = graph, .sightings = sightings };
	bool is_first = true;

	vec_each (function, &functions->all)
		list_traced_calls(listing, functions->traces, *function);
	for (size_t i = 0; i < sightings->len;) {
		struct call_sightings of_call = sightings_of_call(sightings, i);

		i += of_call.len;
		if (of_call.at->call->target ||
		    traced_share(functions->traces, of_call.at->caller, of_call.at->call) == 1)
			continue;
		if (is_first)
			lister.has_unsampled_forwarder =
				has_unsampled_forwarder(&lister, listing->map);
		is_first = false;
		list_call(&lister, listing, of_call);
	}
}
