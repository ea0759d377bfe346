/* Turns the estimated flow of a function into rows of whole counts. */
#pragma once

#include "fdo/executions.h"
#include "fdo/function_set.h"

struct flow_listing {
	struct code_map *map;
	double scale; /* counts for a flow of 1 */
	struct executions *out;
};

/* See struct observed for hottest, and struct count_options for is_fine. */
struct flow_listing flow_listing_new(struct code_map *map, uint64_t hottest, bool is_fine,
                                     struct executions *out);
uint64_t flow_listing_count(const struct flow_listing *listing, double flow);
/* Lists everything but the targets of indirect calls. */
void flow_listing_add(const struct flow_listing *listing, const struct live_function *function);
