/* Kernel frames, from the kernel's own unwinder. */
#pragma once

#include "unwind/stack.bpf.h"

static long step_back_into_call(__u32 index, struct stack **context)
{
	push_frame(*context, (*context)->frames[(index + 1) % MAX_FRAMES] - 1);
	return LOOP_CONTINUE;
}

static __always_inline void push_kernel_frames(struct bpf_perf_event_data *ctx, struct stack *stack,
                                               __u64 ip)
{
	long size = bpf_get_stack(ctx, stack->frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0);
	struct stack *context = stack;

	/* With a precise event the walk begins after the sampled instruction. */
	push_frame(stack, ip);
	bpf_loop(size > 0 ? (__u64)size / sizeof(__u64) - 1 : 0, step_back_into_call, &context, 0);
}
