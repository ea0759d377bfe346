/* What the BPF programs and the loader share to select processes by name. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

/* Characters, ? and [...] in one pattern. A * does not count. */
#define MAX_PATTERN_ITEMS 63

/*
 * A shell pattern as a bit-parallel automaton, which reads each byte of a name once and never goes
 * back. Bit N of its state says that the bytes so far can match the pattern's first N items.
 */
struct name_pattern {
	__u64 items_matching[256]; /* for each byte, bit N is set if it matches item N */
	__u64 stars;               /* bit N is set if a * follows the first N items */
	__u64 end;                 /* the bit that says that all items have matched */
};

#define NAME_PATTERN_START 1

static inline __u64 name_pattern_step(const struct name_pattern *pattern, __u64 state, __u8 byte)
{
	return (state & pattern->items_matching[byte]) << 1 | (state & pattern->stars);
}

enum name_event_kind {
	NAME_MATCHED,    /* the process is followed from now on */
	NAME_MAY_MATCH,  /* the loader must look at the process, and have it followed if it does */
	NAME_TAKEN,      /* it is taking a name that matches, which /proc may not show yet */
	NAME_ALL_EXITED, /* no followed task is left */
};

struct name_event {
	__u32 kind;
	__u32 pid;
};
