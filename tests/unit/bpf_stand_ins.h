/* What the plain parts of the BPF code need, to run in user space. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include "abi.h"
#include "unit.h"

#define VERIFIED_ONCE static

enum {
	LOOP_CONTINUE,
	LOOP_STOP
};

#define bpf_loop(count, callback, context, flags)                                                  \
	for (__u64 round_ = 0, rounds_ = (count);                                                  \
	     round_ < rounds_ && callback(round_, context) == LOOP_CONTINUE; round_++)

static uint64_t bpf_seed = 1;

static inline __u32 bpf_get_prandom_u32(void)
{
	return random_below(&bpf_seed, UINT32_MAX);
}
