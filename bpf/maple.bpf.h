/*
 * Finds the mapping that holds an address, by walking the process's maple tree with no lock.
 *
 * The tree may change underfoot. Every read is one that cannot fault, and a result counts only if
 * it belongs to this address space and covers the address. bpf_find_vma would need a second
 * interrupt to drop its lock, which costs more than the rest of the sample.
 */
#pragma once

#include "common.bpf.h"

#define MAPLE_NODE_WORDS 32
#define MAPLE_MAX_HEIGHT 16

struct maple_walk {
	__u64 node[MAPLE_NODE_WORDS];
	__u64 address;
	__u64 entry; /* a tagged node pointer; after a leaf, the mapping */
	__u64 vma_start, vma_end;
	__u32 reached_leaf;
};

#define WORD_OF(type, field) (bpf_core_field_offset(type, field) / sizeof(__u64))
#define WORDS_IN(type, field) (bpf_core_field_size(type, field) / sizeof(__u64))

static long maple_descend(__u32 level, struct maple_walk **context)
{
	struct maple_walk *walk = *context;
	__u64 type = walk->entry >> 3 & 15, first_pivot, pivots, first_slot, i;

	if (bpf_probe_read_kernel(walk->node, sizeof(walk->node), (void *)(walk->entry & ~255ULL)))
		return LOOP_STOP;
	if (type == bpf_core_enum_value(enum maple_type, maple_arange_64)) {
		first_pivot = WORD_OF(struct maple_arange_64, pivot);
		pivots = WORDS_IN(struct maple_arange_64, pivot);
		first_slot = WORD_OF(struct maple_arange_64, slot);
	} else {
		first_pivot = WORD_OF(struct maple_range_64, pivot);
		pivots = WORDS_IN(struct maple_range_64, pivot);
		first_slot = WORD_OF(struct maple_range_64, slot);
	}
	/* A pivot is the last address of its slot. 0 after the first ends the node. */
	for (i = 0; i < pivots; i++) {
		__u64 pivot = walk->node[(first_pivot + i) % MAPLE_NODE_WORDS];

		if (walk->address <= pivot || (i && !pivot))
			break;
	}
	walk->entry = walk->node[(first_slot + i) % MAPLE_NODE_WORDS];
	if (type != bpf_core_enum_value(enum maple_type, maple_leaf_64))
		return LOOP_CONTINUE;
	walk->reached_leaf = true;
	return LOOP_STOP;
}

/* The vm_area_struct that holds address, or NULL. Leaves its bounds in walk. */
static __always_inline struct vm_area_struct *maple_find(struct maple_walk *walk,
                                                         struct mm_struct *mm, __u64 address)
{
	struct maple_walk *context = walk;

	walk->address = address;
	walk->entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
	walk->reached_leaf = false;
	bpf_loop(MAPLE_MAX_HEIGHT, maple_descend, &context, 0);

	struct vm_area_struct *vma = (void *)walk->entry;

	if (!walk->reached_leaf || !vma || BPF_CORE_READ(vma, vm_mm) != mm)
		return NULL;
	walk->vma_start = BPF_CORE_READ(vma, vm_start);
	walk->vma_end = BPF_CORE_READ(vma, vm_end);
	return address >= walk->vma_start && address < walk->vma_end ? vma : NULL;
}
