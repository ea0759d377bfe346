/*
 * The most likely flow through a graph. An arc that carries f is expected to collect f x cost
 * samples, with Poisson noise, and as much flows out of each node as flows in.
 */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct arc {
	uint32_t from, to;
	double samples, cost; /* both more than 0 */
	double flow;
};

struct flow_graph {
	uint32_t nodes; /* each can be reached from node 0, and can reach it */
	VEC(struct arc) arcs;
	struct laplacian *system;
};

/*
 * Sets each arc's flow. Samples and costs may change between calls, but the arcs may not.
 * False if the graph is too tangled to solve; each arc then has what its own samples say.
 */
bool flow_solve(struct flow_graph *graph);
/*
 * Call after flow_solve. Replaces the flow by one, of any size, that leaves each node in proportion
 * to the odds of its arcs, which must be more than 0. False, and no change, if flow_solve has
 * failed.
 */
bool flow_follow_odds(struct flow_graph *graph, const double *odds);
void flow_scale(struct flow_graph *graph, double factor);
void flow_graph_free(struct flow_graph *graph);
