/*
 * A generation is plain memory with open-addressed tables, which the loader maps. A slot is
 * claimed by swapping its 64-bit hash in; only the claimant writes its key, and only the loader
 * reads that, after every program has left. So there is no lock to contend for, and a drain makes
 * no map system call, during which the kernel would skip the sampler.
 */
#pragma once

#include "common.bpf.h"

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

/* Lists a slot that has just been claimed, so that a drain need not look at the others. */
static __always_inline void list_slot(struct generation_header *generation, __u64 *used,
                                      __u64 list_at, __u64 slots, __u64 index)
{
	__u64 place = use_up(generation, used, 1, slots) & (slots - 1);
	__u32 *entry = generation_at(generation, list_at + place * sizeof(*entry), sizeof(*entry));

	if (entry)
		*entry = index;
}

struct claim {
	__u64 index;
	bool is_new;
};

/* The slot that has this hash, or a free one that now has it. NULL if the table is too full. */
static __always_inline void *claim_slot(struct generation_header *generation, __u64 table_at,
                                        __u64 slots, __u64 slot_size, __u64 hash,
                                        struct claim *claim)
{
	hash |= 1ULL << 63;
	for (__u64 i = 0; i < MAX_PROBES; i++) {
		__u64 index = (hash + i) & (slots - 1);
		__u64 *slot = generation_at(generation, table_at + index * slot_size, slot_size);

		if (!slot)
			break;

		__u64 holder = READ_ONCE(*slot);

		if (!holder)
			holder = __sync_val_compare_and_swap(slot, 0, hash);
		if (!holder || holder == hash) {
			*claim = (struct claim){ .index = index, .is_new = !holder };
			return slot;
		}
	}
	return NULL;
}
