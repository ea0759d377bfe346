/*
 * What callers and callees say of each other. A call ran as often as its callee's samples from
 * there, over their number for each entry; and a function is entered as often as it is called.
 */
#pragma once

#include "fdo/sightings.h"

/* Gives each function hints from the last estimates of the others. */
void call_hints_exchange(const struct function_set *functions, struct tail_calls *graph,
                         const sighting_table *sightings);
