/* What stacks say of calls: which functions were sampled under each, and how it led to them. */
#pragma once

#include "fdo/function_set.h"
#include "fdo/tail_calls.h"

/* The samples in one function, whose frame was made by one call instruction. */
struct sighting {
	const struct instruction *call;
	struct live_function *leaf;
	struct live_function *caller;
	double samples;
	/*
	 * The function from which direct tail calls, or none, led to the leaf; NOT_FOUND if
	 * unknown. Under an indirect call this is the leaf itself whenever a pointer can lead
	 * there, which leaves open whether that pointer was the call's.
	 */
	uint32_t first;
	struct chain chain; /* from the first to the leaf; its length is 0 if it is in doubt */
};

/* Those of one call are in a row. */
typedef TABLE(struct sighting) sighting_table;

/* Fills a new table. Functions that a chain passes through have run, and so join the set. */
void sightings_collect(sighting_table *out, struct function_set *functions,
                       struct tail_calls *graph, const transfer_list *leaves);

/* The sightings under one call. */
struct call_sightings {
	struct sighting *at;
	size_t len;
};

/* Those of the call whose first has this index. */
struct call_sightings sightings_of_call(const sighting_table *table, size_t index);
/* The one whose leaf is this function, or NULL. */
const struct sighting *sighting_of(const sighting_table *table,
                                   const struct function_set *functions,
                                   const struct instruction *call, uint32_t function);
