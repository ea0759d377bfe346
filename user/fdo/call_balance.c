/*
 * Minimizes, over the logarithms of the scales, the squared imbalance of each function and the
 * squared distance of its scale from 1, each divided by its variance. It moves one scale at a time.
 *
 * Calls and entries are taken for the traced share of the work alone, of which the traces speak.
 */
#include "fdo/call_balance.h"

#include <math.h>

#define SWEEPS 200
/* Both are relative. That of an imbalance is larger by 1 / the entries that traces saw. */
#define SCALE_VARIANCE 0.3
#define BALANCE_VARIANCE 0.003

/* All calls and tail calls of one function to another. Functions are pieces of the code map. */
struct call_edge {
	uint32_t caller, callee;
	double flow; /* at a scale of 1 */
};

struct balance {
	double scale;
	double calls;           /* to it, at the callers' present scales */
	double entries;         /* at a scale of 1, of those that these calls should account for */
	double traced, foreign; /* entries in traces: from these calls, and from elsewhere */
	double weight;          /* of its imbalance */
};

struct balancer {
	const struct function_set *functions;
	TABLE(struct call_edge) edges; /* those of one caller are in a row */
	struct balance *balances;      /* by piece */
};

static const struct live_function *function_entered_at(const struct balancer *balancer,
                                                       uint64_t address)
{
	const struct live_function *function = function_set_find(balancer->functions, address);

	return function && function->start == address ? function : NULL;
}

static void add_call(struct balancer *balancer, const struct live_function *caller, uint64_t target,
                     double flow)
{
	const struct live_function *callee = function_entered_at(balancer, target);

	if (!callee)
		return;
	flow *= caller->counts.traces.share;
	table_row(&balancer->edges, { .caller = caller->piece, .callee = callee->piece })->flow +=
		flow;
	balancer->balances[callee->piece].calls += flow;
}

static void add_calls_of(struct balancer *balancer, const struct live_function *caller)
{
	const struct routine *routine = &caller->counts.routine;
	const struct traces *traces = balancer->functions->traces;

	vec_each (call, &routine->code) {
		if (call->transfer != TRANSFER_CALL)
			continue;

		double flow = routine->graph.arcs.at[routine_block_at(routine, call)].flow;
		double traced = traces_count_from(traces, call->address);

		if (call->target)
			add_call(balancer, caller, call->target, flow);
		else
			transfers_each_from (branch, &traces->branches, call->address, 1)
				add_call(balancer, caller, branch->to,
				         flow * (double)branch->count / traced);
	}
	vec_each (jump, &routine->jumps)
		if (routine_jump_arc(routine, jump)->to == OUTSIDE)
			add_call(balancer, caller, jump->to, routine_jump_arc(routine, jump)->flow);
}

static void count_traced_entries(const struct balancer *balancer)
{
	vec_each (branch, &balancer->functions->traces->branches) {
		const struct live_function *callee = function_entered_at(balancer, branch->to);
		const struct live_function *caller =
			function_set_find(balancer->functions, branch->from);
		const struct instruction *from = function_instruction(caller, branch->from);

		if (!callee || (from && caller == callee && from->transfer != TRANSFER_CALL))
			continue;
		*(from ? &balancer->balances[callee->piece].traced
		       : &balancer->balances[callee->piece].foreign) += (double)branch->count;
	}
}

static void weigh(struct balance *balance, const struct live_function *function)
{
	double share = function->counts.traces.share;

	balance->scale = 1;
	if (!(balance->traced > 0 && balance->calls > 0))
		return;
	balance->entries =
		share * function->entries * balance->traced / (balance->traced + balance->foreign);
	balance->weight = 1 / (BALANCE_VARIANCE + 1 / balance->traced +
	                       fmax(0, 1 - share) / (1 + share * function->samples));
}

static double imbalance_of(const struct balance *balance)
{
	return balance->weight > 0 ? log(balance->calls / (balance->scale * balance->entries)) : 0;
}

/* One Gauss-Newton step for one function, whose calls are the `count` edges. */
static void move_scale(const struct balancer *balancer, uint32_t function,
                       const struct call_edge *edges, size_t count)
{
	struct balance *own = &balancer->balances[function];
	double slope = log(own->scale) / SCALE_VARIANCE, curvature = 1 / SCALE_VARIANCE,
	       own_part = -1;

	for (size_t i = 0; i < count; i++) {
		const struct balance *callee = &balancer->balances[edges[i].callee];
		double part = own->scale * edges[i].flow / callee->calls;

		if (callee == own) {
			own_part += part;
			continue;
		}
		slope += callee->weight * part * imbalance_of(callee);
		curvature += callee->weight * part * part;
	}
	slope += own->weight * own_part * imbalance_of(own);
	curvature += own->weight * own_part * own_part;

	double scale = own->scale * exp(fmax(-1, fmin(1, -slope / curvature)));

	for (size_t i = 0; i < count; i++)
		balancer->balances[edges[i].callee].calls += (scale - own->scale) * edges[i].flow;
	own->scale = scale;
}

static void sweep(const struct balancer *balancer)
{
	size_t next = 0;

	vec_each (function, &balancer->functions->all) {
		size_t first = next;

		while (next < balancer->edges.len &&
		       balancer->edges.at[next].caller == (*function)->piece)
			next++;
		move_scale(balancer, (*function)->piece,
		           next > first ? &balancer->edges.at[first] : NULL, next - first);
	}
}

void call_balance_rescale(const struct function_set *functions)
{
	auto_free struct balance *balances =
		must_calloc(functions->map.pieces.len, sizeof(*balances));
	struct balancer balancer = { .functions = functions, .balances = balances };

	table_init(&balancer.edges, flow);
	vec_each (function, &functions->all)
		add_calls_of(&balancer, *function);
	count_traced_entries(&balancer);
	vec_each (function, &functions->all)
		weigh(&balances[(*function)->piece], *function);
	for (int i = 0; i < SWEEPS; i++)
		sweep(&balancer);
	vec_each (function, &functions->all) {
		double scale = balances[(*function)->piece].scale;

		(*function)->entries *= scale;
		(*function)->counts.traces.exposure /= scale;
		flow_scale(&(*function)->counts.routine.graph, scale);
	}
	table_free(&balancer.edges);
}
