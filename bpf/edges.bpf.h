/* Counts ranges of code and taken branches in the current generation. */
#pragma once

#include "generation.bpf.h"

#define EDGE_KEY_SIZE __builtin_offsetof(struct raw_edge, count)

/* Whose edges are being counted. */
struct edge_owner {
	__u64 hash;
	struct context_key context;
};

static __always_inline void set_edge_owner(struct edge_owner *owner,
                                           const struct context_key *context)
{
	owner->hash = hash_words(settings.hash_seed, context, sizeof(*context));
	copy_words(&owner->context, context, sizeof(*context));
}

static __always_inline __u64 hash_edge(const struct edge_owner *owner, const struct raw_edge *edge)
{
	return hash_words(owner->hash, edge, EDGE_KEY_SIZE);
}

/* Reads the edge's slot, so that it is in the cache when it is counted. */
static __always_inline void prefetch_edge(struct generation_header *generation,
                                          const struct edge_owner *owner,
                                          const struct raw_edge *edge)
{
	__u64 index = hash_edge(owner, edge) & (settings.layout.edges - 1);
	struct edge_slot *slot = generation_at(
		generation, settings.layout.edges_at + index * sizeof(*slot), sizeof(*slot));

	if (slot)
		READ_ONCE(slot->hash);
}

VERIFIED_ONCE int count_edge(const struct edge_owner *owner, const struct raw_edge *edge)
{
	struct generation_header *generation = current_generation();
	struct claim claim;

	if (!owner || !edge || !generation || !settings.layout.edges)
		return 0;

	__u64 hash = hash_edge(owner, edge);
	struct edge_slot *slot = claim_slot(generation, settings.layout.edges_at,
	                                    settings.layout.edges, sizeof(*slot), hash, &claim);

	if (!slot) {
		__sync_fetch_and_add(&generation->edges_lost, edge->count);
		return 0;
	}
	if (claim.is_new) {
		list_slot(generation, &generation->edges_used, settings.layout.edge_list_at,
		          settings.layout.edges, claim.index);
		copy_words(&slot->edge, edge, EDGE_KEY_SIZE);
		copy_words(&slot->context, &owner->context, sizeof(slot->context));
	}
	__sync_fetch_and_add(&slot->edge.count, edge->count);
	if (edge->mispredicted)
		__sync_fetch_and_add(&slot->edge.mispredicted, edge->mispredicted);
	return 0;
}
