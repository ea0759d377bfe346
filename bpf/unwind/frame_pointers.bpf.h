/* User frames from the kernel's walk of frame pointers, for when there are no unwind tables. */
#pragma once

#include "unwind/stack.bpf.h"

/* kernel.perf_event_max_stack, up to what our buffers hold. */
const volatile __u32 max_helper_frames = 127;

static long push_listed_frame(__u32 index, struct stack **context)
{
	struct stack *stack = *context;
	__u64 at = index;

	return AT_MOST(at, MAX_USER_FRAMES - 1) &&
	                       push_user_frame(stack, stack->addresses[at] - (index > 0))
	               ? LOOP_CONTINUE
	               : LOOP_STOP;
}

/* The leaf comes from stack->user_regs, even if the kernel lists no frame. */
static __always_inline void push_frame_pointer_frames(struct bpf_perf_event_data *ctx,
                                                      struct stack *stack)
{
	long size = bpf_get_stack(ctx, stack->addresses, max_helper_frames * sizeof(__u64),
	                          BPF_F_USER_STACK);
	__u32 count = size > 0 ? (__u64)size / sizeof(__u64) : 1;
	struct stack *context = stack;

	stack->addresses[0] = stack->user_regs.ip;
	if (count == max_helper_frames)
		stack->cut = CUT_DEPTH;
	bpf_loop(count, push_listed_frame, &context, 0);
}
