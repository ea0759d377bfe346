/* The targets of indirect calls, from the functions that were sampled under them. */
#pragma once

#include "fdo/flow_listing.h"
#include "fdo/sightings.h"

/* Call it after the last estimate. A function that a tail call may have led to is left out. */
void indirect_calls_list(const struct flow_listing *listing, const struct function_set *functions,
                         struct tail_calls *graph, const sighting_table *sightings);
