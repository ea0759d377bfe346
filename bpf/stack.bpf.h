/* Collects the frames of one sample, leaf first: the kernel's, then the program's. */
#pragma once

#include "mappings.bpf.h"

/* kernel.perf_event_max_stack, up to what our buffers hold. */
const volatile __u32 max_helper_frames = 127;

struct stack {
	__u64 depth;
	__u64 cut;
	__u64 frames[MAX_FRAMES];
	__u64 addresses[MAX_USER_FRAMES];
	struct address_space space;
};

static __always_inline void push_frame(struct stack *stack, __u64 frame)
{
	__u64 depth = stack->depth;

	if (AT_MOST(depth, MAX_FRAMES - 1)) {
		stack->frames[depth] = frame;
		stack->depth = depth + 1;
	}
}

static long step_back_into_call(__u32 index, struct stack **context)
{
	(*context)->frames[(index + 1) % MAX_FRAMES]--;
	return LOOP_CONTINUE;
}

static __always_inline void collect_kernel_frames(struct bpf_perf_event_data *ctx,
                                                  struct stack *stack, __u64 ip)
{
	long size = bpf_get_stack(ctx, stack->frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0);
	struct stack *context = stack;

	/* With a precise event the walk begins after the sampled instruction. */
	stack->frames[0] = ip;
	stack->depth = size > 0 ? (__u64)size / sizeof(__u64) : 1;
	bpf_loop(stack->depth - 1, step_back_into_call, &context, 0);
}

static long resolve_user_frame(__u32 index, struct stack **context)
{
	struct stack *stack = *context;
	__u64 at = index;

	if (!AT_MOST(at, MAX_USER_FRAMES - 1))
		return LOOP_STOP;

	__u64 address = stack->addresses[at] - (index > 0);

	if (find_mapping(&stack->space, address)) {
		push_frame(stack, address + stack->space.found.frame_bias);
		return LOOP_CONTINUE;
	}
	if (!stack->depth)
		push_frame(stack, FRAME_ANONYMOUS | FRAME_UNMAPPED);
	stack->cut = CUT_BAD_ADDRESS;
	return LOOP_STOP;
}

/* Has the kernel follow the frame pointers. The leaf comes from the registers in any case. */
static __always_inline void collect_user_frames(struct bpf_perf_event_data *ctx,
                                                struct stack *stack, __u64 ip)
{
	long size = bpf_get_stack(ctx, stack->addresses, max_helper_frames * sizeof(__u64),
	                          BPF_F_USER_STACK);
	__u32 count = size > 0 ? (__u64)size / sizeof(__u64) : 0;
	struct stack *context = stack;

	if (!(ip & FRAME_KERNEL)) {
		stack->addresses[0] = ip;
		count = count ? count : 1;
	}
	if (count == max_helper_frames)
		stack->cut = CUT_DEPTH;
	bpf_loop(count, resolve_user_frame, &context, 0);
}
