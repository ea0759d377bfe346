/*
 * Counts stacks in the current generation.
 *
 * A generation is plain memory with two open-addressed tables, which the loader maps. A slot is
 * claimed by swapping its 64-bit hash in; only the claimant writes the rest, and only the loader
 * reads it, after every sampler has left. So there is no lock to contend for, and a drain makes no
 * map system call, during which the kernel would skip the sampler.
 */
#pragma once

#include "stack.bpf.h"

#define MAX_PROBES 64

/* Its one element is the current generation. The loader sets the inner map's size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} generations SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 * 1024); /* one page, whatever the page size */
} drain_requests SEC(".maps");

static __always_inline struct generation_header *current_generation(void)
{
	__u32 zero = 0;
	void *map = bpf_map_lookup_elem(&generations, &zero);

	return map ? bpf_map_lookup_elem(map, &zero) : NULL;
}

static __always_inline void *generation_at(struct generation_header *generation, __u64 offset,
                                           __u64 size)
{
	return AT_MOST(offset, settings.layout.size - size) ? (void *)generation + offset : NULL;
}

static __always_inline struct cpu_totals *own_totals(struct generation_header *generation)
{
	__u64 offset = bpf_get_smp_processor_id() * sizeof(struct cpu_totals);

	return generation_at(generation, settings.layout.totals_at + offset,
	                     sizeof(struct cpu_totals));
}

/* Asks for a drain once half of something is used, which leaves time for it to happen. */
static __always_inline __u64 use_up(struct generation_header *generation, __u64 *used, __u64 amount,
                                    __u64 capacity)
{
	__u64 before = __sync_fetch_and_add(used, amount);

	if (before + amount >= capacity / 2 && !READ_ONCE(generation->drain_requested)) {
		__u8 request = 0;

		generation->drain_requested = true;
		bpf_ringbuf_output(&drain_requests, &request, sizeof(request), 0);
	}
	return before;
}

struct claim {
	__u64 index;
	bool is_new;
};

/* The slot that has this hash, or a free one that now has it. NULL if the table is too full. */
static __always_inline void *claim_slot(struct generation_header *generation, __u64 table_at,
                                        __u64 slot_size, __u64 hash, struct claim *claim)
{
	hash |= 1ULL << 63;
	for (__u64 i = 0; i < MAX_PROBES; i++) {
		__u64 index = (hash + i) & (settings.layout.slots - 1);
		__u64 *slot = generation_at(generation, table_at + index * slot_size, slot_size);

		if (!slot)
			break;

		__u64 holder = READ_ONCE(*slot);

		if (!holder)
			holder = __sync_val_compare_and_swap(slot, 0, hash);
		if (!holder || holder == hash) {
			*claim = (struct claim){ index, !holder };
			return slot;
		}
	}
	return NULL;
}

/* Stores the stack's callers unless they are there already. Gives count_slot.chain. */
static __noinline __u64 store_chain(struct generation_header *generation, struct stack *stack,
                                    __u64 hash)
{
	struct claim claim;
	struct chain_slot *chain =
		claim_slot(generation, settings.layout.chains_at, sizeof(*chain), hash, &claim);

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

struct hashing {
	struct stack *stack;
	__u64 hash;
};

static long hash_caller(__u32 index, struct hashing *hashing)
{
	hashing->hash = hash_word(hashing->hash, hashing->stack->frames[(index + 1) % MAX_FRAMES]);
	return LOOP_CONTINUE;
}

/* The slot for this key and these callers, or NULL if there is no room. */
static __always_inline struct count_slot *
find_count(struct generation_header *generation, const struct count_key *key, struct stack *stack)
{
	struct hashing callers = { stack, settings.hash_seed };
	struct claim claim;

	bpf_loop(stack->depth - 1, hash_caller, &callers, 0);

	__u64 hash = callers.hash;

	for (__u32 i = 0; i < sizeof(*key) / sizeof(__u64); i++)
		hash = hash_word(hash, ((const __u64 *)key)[i]);

	struct count_slot *slot =
		claim_slot(generation, settings.layout.counts_at, sizeof(*slot), hash, &claim);

	if (slot && claim.is_new) {
		use_up(generation, &generation->counts_used, 1, settings.layout.slots);
		slot->key = *key;
		if (key->has_chain)
			slot->chain = store_chain(generation, stack, callers.hash);
	}
	return slot;
}
