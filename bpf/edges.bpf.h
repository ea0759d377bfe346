/* Counts ranges of code and taken branches in the current generation. */
#pragma once

#include "generation.bpf.h"

#define EDGE_KEY_SIZE __builtin_offsetof(struct raw_edge, count)

/* An edge, and whose it is. */
struct edge_counter {
	struct raw_edge edge;
	__u64 context_hash;
	struct context_key context;
};

static __always_inline void start_counting_edges(struct edge_counter *counter,
                                                 const struct context_key *context)
{
	counter->context_hash = hash_words(settings.hash_seed, context, sizeof(*context));
	copy_words(&counter->context, context, sizeof(*context));
}

VERIFIED_ONCE int count_edge(struct edge_counter *counter)
{
	struct generation_header *generation = current_generation();
	struct claim claim;

	if (!counter || !generation || !settings.layout.edges)
		return 0;

	const struct raw_edge *edge = &counter->edge;
	__u64 hash = hash_words(counter->context_hash, edge, EDGE_KEY_SIZE);
	struct edge_slot *slot = claim_slot(generation, settings.layout.edges_at,
	                                    settings.layout.edges, sizeof(*slot), hash, &claim);

	if (!slot) {
		__sync_fetch_and_add(&generation->edges_lost, edge->count);
		return 0;
	}
	if (claim.is_new) {
		use_up(generation, &generation->edges_used, 1, settings.layout.edges);
		copy_words(&slot->edge, edge, EDGE_KEY_SIZE);
		copy_words(&slot->context, &counter->context, sizeof(slot->context));
	}
	__sync_fetch_and_add(&slot->edge.count, edge->count);
	if (edge->mispredicted)
		__sync_fetch_and_add(&slot->edge.mispredicted, edge->mispredicted);
	return 0;
}
