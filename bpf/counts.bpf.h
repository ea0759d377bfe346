/* Counts stacks in the current generation. */
#pragma once

#include "generation.bpf.h"
#include "unwind/stack.bpf.h"

/* Stores the stack's callers unless they are there already. Gives count_slot.chain. */
static __noinline __u64 store_chain(struct generation_header *generation, struct stack *stack)
{
	struct claim claim;
	struct chain_slot *chain =
		claim_slot(generation, settings.layout.chains_at, settings.layout.slots,
	                   sizeof(*chain), stack->callers_hash, &claim);

	if (!chain)
		return 0;
	if (claim.is_new) {
		__u64 frames = stack->depth - 1;
		__u64 first =
			use_up(generation, &generation->words_used, frames, settings.layout.words);
		void *words =
			generation_at(generation, settings.layout.words_at + first * sizeof(__u64),
		                      sizeof(stack->frames));

		if (words && AT_MOST(frames, MAX_FRAMES - 1) &&
		    !bpf_probe_read_kernel(words, frames * sizeof(__u64), &stack->frames[1])) {
			chain->first_word = first;
			chain->frames = frames;
		}
	}
	return claim.index + 1;
}

/* The slot for this key and these callers, or NULL if there is no room. */
static __noinline struct count_slot *find_count(struct generation_header *generation,
                                                const struct count_key *key, struct stack *stack)
{
	__u64 hash = hash_words(stack->callers_hash, key, sizeof(*key));
	struct claim claim;
	struct count_slot *slot = claim_slot(generation, settings.layout.counts_at,
	                                     settings.layout.slots, sizeof(*slot), hash, &claim);

	if (slot && claim.is_new) {
		list_slot(generation, &generation->counts_used, settings.layout.count_list_at,
		          settings.layout.slots, claim.index);
		slot->key = *key;
		if (key->has_chain)
			slot->chain = store_chain(generation, stack);
	}
	return slot;
}
