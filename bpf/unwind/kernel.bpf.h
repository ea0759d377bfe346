/* Kernel frames, from the kernel's own unwinder. */
#pragma once

#include "unwind/stack.bpf.h"

/* kernel.perf_event_max_stack, up to what our buffers hold. */
const volatile __u32 max_helper_frames = 127;

static long step_back_into_call(__u32 index, struct stack **context)
{
	push_frame(*context, (*context)->frames[(index + 1) % MAX_FRAMES] - 1);
	return LOOP_CONTINUE;
}

/* False if the stack is cut. User frames must not follow then: they would pass for its callers. */
static __always_inline bool push_kernel_frames(struct bpf_perf_event_data *ctx, struct stack *stack,
                                               __u64 ip)
{
	long size = bpf_get_stack(ctx, stack->frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0);
	__u64 count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
	struct stack *context = stack;

	/* With a precise event the walk begins after the sampled instruction. */
	push_frame(stack, ip);
	bpf_loop(count ? count - 1 : 0, step_back_into_call, &context, 0);
	if (count >= max_helper_frames || count == MAX_KERNEL_FRAMES)
		stack->cut = CUT_DEPTH;
	else if (!count)
		stack->cut = CUT_UNREADABLE;
	return !stack->cut;
}
