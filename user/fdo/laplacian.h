/*
 * Solves for the potentials of a network of conductances, with node 0 grounded. Nodes are
 * eliminated, those with the fewest neighbours first, which takes nearly linear time on a program's
 * control flow.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct laplacian;

struct link {
	uint32_t a, b;
};

/* NULL if elimination would take too long. */
struct laplacian *laplacian_new(uint32_t nodes, const struct link *links, size_t count);
void laplacian_free(struct laplacian *system);
/*
 * Takes the links for one-way moves, from a to b, that a random walk chooses in proportion to their
 * odds. Gives each node a rate, which is 1 for node 0: a move is made in proportion to its odds
 * times the rate of the node that it leaves.
 */
void laplacian_walk(const struct laplacian *system, const struct link *links, const double *odds,
                    double *rates);
/* values has the current into each node, and gets its potential. */
void laplacian_solve(struct laplacian *system, const double *conductances, double *values);
