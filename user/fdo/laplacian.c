#include "fdo/laplacian.h"

#include "base/table.h"
#include "base/vec.h"

/* The most pairs of neighbours that one solve may process. */
#define MAX_WORK (4U << 20)

typedef VEC(uint32_t) index_list;

struct neighbour {
	uint32_t node, edge;
};

struct pivot {
	uint32_t node, degree;
};

struct laplacian {
	index_list edge_of_link; /* NOT_FOUND for a loop */
	VEC(struct pivot) pivots;
	VEC(struct neighbour) neighbours; /* of each pivot in turn */
	index_list fills;                 /* the edge between each pair of them */
	double *weights;                  /* by edge */
	size_t edges;
};

struct elimination {
	TABLE(struct link) edges;
	struct vertex {
		VEC(struct neighbour) neighbours; /* some may be gone */
		uint32_t degree;
		bool is_gone;
	} *vertices;
};

static uint32_t connect(struct elimination *state, uint32_t a, uint32_t b)
{
	uint32_t known = state->edges.len,
		 edge = table_intern(&state->edges, { .a = a < b ? a : b, .b = a < b ? b : a });

	if (edge == known) {
		vec_push(&state->vertices[a].neighbours, { .node = b, .edge = edge });
		vec_push(&state->vertices[b].neighbours, { .node = a, .edge = edge });
		state->vertices[a].degree++;
		state->vertices[b].degree++;
	}
	return edge;
}

static void eliminate(struct laplacian *system, struct elimination *state, uint32_t node)
{
	struct vertex *vertex = &state->vertices[node];
	size_t first = system->neighbours.len;

	vertex->is_gone = true;
	vec_each (neighbour, &vertex->neighbours) {
		if (state->vertices[neighbour->node].is_gone)
			continue;
		state->vertices[neighbour->node].degree--;
		for (size_t i = first; i < system->neighbours.len; i++)
			vec_push(&system->fills,
			         connect(state, neighbour->node, system->neighbours.at[i].node));
		vec_push(&system->neighbours, *neighbour);
	}
	vec_push(&system->pivots, { .node = node, .degree = system->neighbours.len - first });
}

/*
 * Sweeps over the nodes that are left, and allows a higher degree whenever a sweep achieves little.
 */
static bool eliminate_all(struct laplacian *system, struct elimination *state, uint32_t nodes)
{
	auto_vec index_list left = { 0 };

	for (uint32_t node = 1; node < nodes; node++)
		vec_push(&left, node);
	for (uint64_t allowed = 2; left.len;) {
		size_t kept = 0;

		vec_each (node, &left) {
			uint64_t degree = state->vertices[*node].degree;

			if (degree > allowed)
				left.at[kept++] = *node;
			else if (system->fills.len + degree * degree / 2 > MAX_WORK)
				return false;
			else
				eliminate(system, state, *node);
		}
		allowed += kept * 16 > left.len * 15 ? 1 + allowed / 4 : 0;
		left.len = kept;
	}
	return true;
}

struct laplacian *laplacian_new(uint32_t nodes, const struct link *links, size_t count)
{
	struct laplacian *system = must_calloc(1, sizeof(*system));
	struct elimination state = { .vertices = must_calloc(nodes, sizeof(struct vertex)) };

	table_init_set(&state.edges);
	for (const struct link *link = links; link < links + count; link++)
		vec_push(&system->edge_of_link,
		         link->a == link->b ? NOT_FOUND : connect(&state, link->a, link->b));

	bool is_done = eliminate_all(system, &state, nodes);

	system->edges = state.edges.len;
	system->weights = must_calloc(system->edges, sizeof(double));
	for (uint32_t node = 0; node < nodes; node++)
		vec_free(&state.vertices[node].neighbours);
	free(state.vertices);
	table_free(&state.edges);
	if (!is_done)
		laplacian_free(take(system));
	return system;
}

void laplacian_free(struct laplacian *system)
{
	if (!system)
		return;
	vec_free(&system->edge_of_link);
	vec_free(&system->pivots);
	vec_free(&system->neighbours);
	vec_free(&system->fills);
	free(system->weights);
	free(system);
}

static double total_weight(const struct laplacian *system, const struct neighbour *neighbours,
                           uint32_t degree)
{
	double total = 0;

	while (degree--)
		total += system->weights[neighbours[degree].edge];
	return total;
}

/*
 * Replacing a star by a mesh only adds positive terms, so weights of any sizes lose no precision.
 */
void laplacian_solve(struct laplacian *system, const double *conductances, double *values)
{
	const struct neighbour *near = system->neighbours.at;
	const uint32_t *fill = system->fills.at;
	double *weights = system->weights;

	for (size_t i = 0; i < system->edges; i++)
		weights[i] = 0;
	for (size_t i = 0; i < system->edge_of_link.len; i++)
		if (system->edge_of_link.at[i] != NOT_FOUND)
			weights[system->edge_of_link.at[i]] += conductances[i];
	vec_each (pivot, &system->pivots) {
		double total = total_weight(system, near, pivot->degree);

		for (uint32_t i = 0; i < pivot->degree; i++) {
			double share = weights[near[i].edge] / total;

			values[near[i].node] += share * values[pivot->node];
			for (uint32_t j = 0; j < i; j++)
				weights[*fill++] += share * weights[near[j].edge];
		}
		near += pivot->degree;
	}
	values[0] = 0;
	for (size_t index = system->pivots.len; index-- > 0;) {
		const struct pivot *pivot = &system->pivots.at[index];

		near -= pivot->degree;
		for (uint32_t i = 0; i < pivot->degree; i++)
			values[pivot->node] += weights[near[i].edge] * values[near[i].node];
		values[pivot->node] /= total_weight(system, near, pivot->degree);
	}
}

/* `odds` has two for each edge: that of going to its higher node, and that of coming back. */
static double *odds_of(double *odds, uint32_t edge, uint32_t from, uint32_t to)
{
	return &odds[2 * (size_t)edge + (from > to)];
}

static double odds_of_leaving(double *odds, const struct pivot *pivot, const struct neighbour *near)
{
	double total = 0;

	for (uint32_t i = 0; i < pivot->degree; i++)
		total += *odds_of(odds, near[i].edge, pivot->node, near[i].node);
	return total;
}

/* Gives the moves from one neighbour through the pivot to another an edge of their own. */
static void bypass(double *odds, uint32_t pivot, struct neighbour from, struct neighbour to,
                   uint32_t edge, double leaving)
{
	*odds_of(odds, edge, from.node, to.node) += *odds_of(odds, from.edge, from.node, pivot) *
	                                            *odds_of(odds, to.edge, pivot, to.node) /
	                                            leaving;
}

/* This too only adds positive terms. It is the method of Grassmann, Taksar and Heyman. */
void laplacian_walk(const struct laplacian *system, const struct link *links, const double *odds,
                    double *rates)
{
	const struct neighbour *near = system->neighbours.at;
	const uint32_t *fill = system->fills.at;
	auto_free double *moves = must_calloc(2 * system->edges, sizeof(*moves));

	for (size_t i = 0; i < system->edge_of_link.len; i++)
		if (system->edge_of_link.at[i] != NOT_FOUND)
			*odds_of(moves, system->edge_of_link.at[i], links[i].a, links[i].b) +=
				odds[i];
	vec_each (pivot, &system->pivots) {
		double leaving = odds_of_leaving(moves, pivot, near);

		for (uint32_t i = 0; i < pivot->degree; i++) {
			for (uint32_t j = 0; j < i; j++, fill++) {
				bypass(moves, pivot->node, near[i], near[j], *fill, leaving);
				bypass(moves, pivot->node, near[j], near[i], *fill, leaving);
			}
		}
		near += pivot->degree;
	}
	rates[0] = 1;
	for (size_t index = system->pivots.len; index-- > 0;) {
		const struct pivot *pivot = &system->pivots.at[index];
		double arriving = 0;

		near -= pivot->degree;
		for (uint32_t i = 0; i < pivot->degree; i++)
			arriving += rates[near[i].node] *
			            *odds_of(moves, near[i].edge, near[i].node, pivot->node);
		rates[pivot->node] = arriving / odds_of_leaving(moves, pivot, near);
	}
}
