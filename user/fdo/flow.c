/*
 * Minimizes the sum of cost x flow - samples x log(flow) by a primal-dual Newton method. At the
 * answer, each arc's samples / flow, its price, is its cost plus the difference of its ends'
 * potentials.
 */
#include "fdo/flow.h"

#include <math.h>

#include "fdo/laplacian.h"

#define MAX_STEPS 80
#define TOLERANCE 1e-3
/*
 * A Newton step takes a variable at most this fraction of the way to 0, so that it stays positive.
 */
#define MAX_STEP_FRACTION 0.9

struct newton {
	struct flow_graph *graph;
	double *prices, *conductances, *flow_steps, *price_steps; /* by arc */
	double *potentials;
};

static void find_direction(const struct newton *newton)
{
	const struct flow_graph *graph = newton->graph;
	double *potentials = newton->potentials;

	for (uint32_t node = 0; node < graph->nodes; node++)
		potentials[node] = 0;
	for (size_t i = 0; i < graph->arcs.len; i++) {
		const struct arc *arc = &graph->arcs.at[i];
		double unforced =
			arc->flow + (arc->samples - arc->flow * arc->cost) / newton->prices[i];

		newton->conductances[i] = arc->flow / newton->prices[i];
		potentials[arc->to] += unforced;
		potentials[arc->from] -= unforced;
	}
	laplacian_solve(graph->system, newton->conductances, potentials);
	for (size_t i = 0; i < graph->arcs.len; i++) {
		const struct arc *arc = &graph->arcs.at[i];
		double price = arc->cost + potentials[arc->to] - potentials[arc->from];

		newton->price_steps[i] = price - newton->prices[i];
		newton->flow_steps[i] = (arc->samples - arc->flow * price) / newton->prices[i];
	}
}

/* Takes one Newton step. True if the solution has converged. */
static bool take_step(const struct newton *newton)
{
	struct flow_graph *graph = newton->graph;
	double flow_share = 1, price_share = 1, largest = 0;

	for (size_t i = 0; i < graph->arcs.len; i++) {
		double flow_change = newton->flow_steps[i] / graph->arcs.at[i].flow;
		double price_change = newton->price_steps[i] / newton->prices[i];

		flow_share = flow_change * flow_share < -MAX_STEP_FRACTION
		                     ? -MAX_STEP_FRACTION / flow_change
		                     : flow_share;
		price_share = price_change * price_share < -MAX_STEP_FRACTION
		                      ? -MAX_STEP_FRACTION / price_change
		                      : price_share;
		largest = fmax(largest, fabs(flow_change));
	}
	for (size_t i = 0; i < graph->arcs.len; i++) {
		graph->arcs.at[i].flow += flow_share * newton->flow_steps[i];
		newton->prices[i] += price_share * newton->price_steps[i];
	}
	return largest < TOLERANCE;
}

/* Free it. */
static struct link *list_links(const struct flow_graph *graph)
{
	struct link *links = must_calloc(graph->arcs.len, sizeof(*links));

	for (size_t i = 0; i < graph->arcs.len; i++)
		links[i] = (struct link){ .a = graph->arcs.at[i].from, .b = graph->arcs.at[i].to };
	return links;
}

static void prepare(struct flow_graph *graph)
{
	auto_free struct link *links = list_links(graph);

	graph->system = laplacian_new(graph->nodes, links, graph->arcs.len);
}

bool flow_solve(struct flow_graph *graph)
{
	size_t count = graph->arcs.len;
	auto_free double *room = must_calloc(4 * count + graph->nodes, sizeof(double));
	struct newton newton = { .graph = graph,
		                 .prices = room,
		                 .conductances = room + count,
		                 .flow_steps = room + 2 * count,
		                 .price_steps = room + 3 * count,
		                 .potentials = room + 4 * count };
	double largest = 0;

	if (!graph->system)
		prepare(graph);
	vec_each (arc, &graph->arcs)
		largest = fmax(largest, arc->samples);
	/* Start with flows and prices well above 0. Near 0, the steps would have to be short. */
	for (size_t i = 0; i < count; i++) {
		graph->arcs.at[i].flow =
			graph->system ? largest
				      : graph->arcs.at[i].samples / graph->arcs.at[i].cost;
		newton.prices[i] = 1 + graph->arcs.at[i].cost;
	}
	for (int step = 0; graph->system && step < MAX_STEPS; step++) {
		find_direction(&newton);
		if (take_step(&newton))
			break;
	}
	return graph->system;
}

bool flow_follow_odds(struct flow_graph *graph, const double *odds)
{
	if (!graph->system)
		return false;

	auto_free struct link *links = list_links(graph);
	auto_free double *rates = must_calloc(graph->nodes, sizeof(*rates));

	laplacian_walk(graph->system, links, odds, rates);
	for (size_t i = 0; i < graph->arcs.len; i++)
		graph->arcs.at[i].flow = odds[i] * rates[links[i].a];
	return true;
}

void flow_scale(struct flow_graph *graph, double factor)
{
	vec_each (arc, &graph->arcs)
		arc->flow *= factor;
}

void flow_graph_free(struct flow_graph *graph)
{
	laplacian_free(graph->system);
	vec_free(&graph->arcs);
}
