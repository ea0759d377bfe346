/* Counts the branches of a hardware branch stack, and the ranges of code that ran between them. */
#pragma once

#include "edges.bpf.h"
#include "mappings.bpf.h"

#define BRANCH_MISPREDICTED 1
#define IS_WRONG_PATH(flags) (((flags) >> 24 & 3) == 1)
#define MAX_RANGE_SIZE (1 << 20)
/*
 * Some CPUs repeat the newest entry. If the range between the two would be longer than this, it is
 * taken for such a repeat and not for a loop.
 */
#define LONGEST_REPEATED 0x1000
#define FOREIGN (FRAME_ANONYMOUS | FRAME_UNMAPPED)

struct branch_walk {
	struct branch_stack records;
	struct edge_owner owner;
	struct raw_edge edge;
	__u64 newer_from; /* where the branch after the current one was taken */
};

static __always_inline void count_once(struct branch_walk *walk, __u64 kind, __u64 from, __u64 to,
                                       __u64 mispredicted)
{
	walk->edge = (struct raw_edge){
		.kind = kind, .from = from, .to = to, .count = 1, .mispredicted = mispredicted
	};
	count_edge(&walk->owner, &walk->edge);
}

static __always_inline __u64 frame_in_file(struct address_space *space, __u64 address)
{
	if (!address || (address & FRAME_KERNEL) || !find_mapping(space, address) ||
	    space->found.frame_bias == FRAME_ANONYMOUS)
		return FOREIGN;
	return address + space->found.frame_bias;
}

/*
 * A branch to or from code outside any file is still counted, with FOREIGN for that end, so that no
 * range spans it.
 */
VERIFIED_ONCE int count_record(struct branch_walk *walk, struct address_space *space, __u64 index)
{
	if (!walk || !space || !AT_MOST(index, MAX_BRANCHES - 1))
		return 0;

	const struct branch *newest = walk->records.newest_first;
	struct branch record = newest[index];

	if (IS_WRONG_PATH(record.flags) ||
	    (index == 1 && record.from == newest->from && record.to == newest->to &&
	     (__s64)(record.from - record.to) > LONGEST_REPEATED))
		return 0;

	__u64 from = frame_in_file(space, record.from), to = frame_in_file(space, record.to);

	if (to != FOREIGN && walk->newer_from - to < MAX_RANGE_SIZE)
		count_once(walk, SLOT_RANGE, to, walk->newer_from, false);
	if (from != FOREIGN || to != FOREIGN)
		count_once(walk, SLOT_BRANCH, from, to, record.flags & BRANCH_MISPREDICTED);
	walk->newer_from = from;
	return 0;
}

struct branch_loop {
	struct branch_walk *walk;
	struct address_space *space;
};

static long count_next_record(__u32 index, struct branch_loop *loop)
{
	count_record(loop->walk, loop->space, index);
	return LOOP_CONTINUE;
}

/* walk->records must be set. */
static __always_inline void count_branches(struct branch_walk *walk, struct address_space *space,
                                           const struct context_key *context)
{
	struct branch_loop loop = { .walk = walk, .space = space };

	set_edge_owner(&walk->owner, context);
	walk->newer_from = FOREIGN;
	bpf_loop(walk->records.count, count_next_record, &loop, 0);
}
