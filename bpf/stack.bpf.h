/* Collects the frames of one sample, leaf first: the kernel's, then the program's. */
#pragma once

#include "jit.bpf.h"
#include "mappings.bpf.h"
#include "undescribed.bpf.h"

/* kernel.perf_event_max_stack, up to what our buffers hold. */
const volatile __u32 max_helper_frames = 127;

struct stack {
	__u64 depth;
	__u64 cut;
	__u64 callers_hash; /* of all frames but the first */
	__u64 frames[MAX_FRAMES];
	struct user_regs user_regs;
	struct address_space space;
	struct unwinder unwinder;
	struct rule_cache rules;
	__u64 addresses[MAX_USER_FRAMES]; /* from the kernel's own walk */
};

static __always_inline void push_frame(struct stack *stack, __u64 frame)
{
	__u64 depth = stack->depth;

	if (AT_MOST(depth, MAX_FRAMES - 1)) {
		stack->frames[depth] = frame;
		stack->depth = depth + 1;
		if (depth)
			stack->callers_hash = hash_word(stack->callers_hash, frame);
	}
}

static long step_back_into_call(__u32 index, struct stack **context)
{
	push_frame(*context, (*context)->frames[(index + 1) % MAX_FRAMES] - 1);
	return LOOP_CONTINUE;
}

static __always_inline void collect_kernel_frames(struct bpf_perf_event_data *ctx,
                                                  struct stack *stack, __u64 ip)
{
	long size = bpf_get_stack(ctx, stack->frames, MAX_KERNEL_FRAMES * sizeof(__u64), 0);
	struct stack *context = stack;

	/* With a precise event the walk begins after the sampled instruction. */
	push_frame(stack, ip);
	bpf_loop(size > 0 ? (__u64)size / sizeof(__u64) - 1 : 0, step_back_into_call, &context, 0);
}

/* Adds the frame of a user address, and gives it. Gives 0 if the address is not in code. */
static __always_inline __u64 push_user_frame(struct stack *stack, __u64 address)
{
	if (find_mapping(&stack->space, address)) {
		push_frame(stack, address + stack->space.found.frame_bias);
		return address + stack->space.found.frame_bias;
	}
	if (!stack->depth)
		push_frame(stack, FRAME_ANONYMOUS | FRAME_UNMAPPED);
	stack->cut = CUT_BAD_ADDRESS;
	return 0;
}

VERIFIED_ONCE int unwind_frame(struct stack *stack)
{
	if (!stack)
		return CUT_NO_RULE;

	struct unwinder *unwinder = &stack->unwinder;
	__u64 frame = push_user_frame(stack, unwinder->registers.ip - unwinder->after_call);

	if (!frame)
		return CUT_BAD_ADDRESS;
	if (is_32_bit(&stack->user_regs))
		return CUT_32_BIT;
	return find_rule(&stack->rules, frame, &unwinder->rule) ? step_to_caller(unwinder)
	                                                        : CUT_NO_TABLE;
}

/* Most frames are in the mapping of the one before, and have a plain rule that is known. They cost
 * no call. */
static __always_inline bool unwind_plain_frame(struct stack *stack)
{
	const struct mapping *mapping = &stack->space.found;
	__u64 address = stack->unwinder.registers.ip - stack->unwinder.after_call;
	__u64 frame = address + mapping->frame_bias;
	const struct cached_rule *cached = cached_rule_for(&stack->rules, frame);

	if (address < mapping->start || address >= mapping->end || cached->frame != frame ||
	    !step_plainly(&stack->unwinder, &cached->rule))
		return false;
	push_frame(stack, frame);
	return true;
}

static long unwind_next(__u32 index, struct stack **context)
{
	int outcome = index && unwind_plain_frame(*context) ? STEP_TAKEN : unwind_frame(*context);

	(*context)->cut = outcome == STEP_TAKEN ? CUT_DEPTH : outcome;
	return outcome == STEP_TAKEN ? LOOP_CONTINUE : LOOP_STOP;
}

static __always_inline void unwind_user_frames(struct stack *stack, struct mm_struct *mm,
                                               bool in_kernel)
{
	struct unwinder *unwinder = &stack->unwinder;
	struct stack *context = stack;

	take_registers(&unwinder->registers, &stack->user_regs);
	start_interrupted(unwinder);
	unwinder->after_call = in_kernel && is_in_system_call(&stack->user_regs);
	set_initial_sp(unwinder, mm ? mm->start_stack : 0);
	unwinder->window_size = 0;
	bpf_loop(MAX_USER_FRAMES, unwind_next, &context, 0);
}

static long push_listed_frame(__u32 index, struct stack **context)
{
	struct stack *stack = *context;
	__u64 at = index;

	return AT_MOST(at, MAX_USER_FRAMES - 1) &&
	                       push_user_frame(stack, stack->addresses[at] - (index > 0))
	               ? LOOP_CONTINUE
	               : LOOP_STOP;
}

/* Has the kernel follow the frame pointers. The leaf comes from the registers in any case. */
static __always_inline void list_user_frames(struct bpf_perf_event_data *ctx, struct stack *stack)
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

static __always_inline void collect_stack(struct bpf_perf_event_data *ctx, struct stack *stack,
                                          struct task_struct *task, struct task_state *state)
{
	bool in_kernel = ctx->regs.ip & FRAME_KERNEL;

	stack->depth = 0;
	stack->cut = CUT_NONE;
	stack->callers_hash = settings.hash_seed;
	enter_address_space(&stack->space, task, state->pid, state->is_root);
	if (in_kernel) {
		collect_kernel_frames(ctx, stack, ctx->regs.ip);
		bpf_probe_read_kernel(&stack->user_regs, sizeof(stack->user_regs),
		                      (void *)bpf_task_pt_regs(task));
		/* Kernel workers have no user stack. Nor has a task midway through exec or exit. */
		if (!stack->space.code_start || !stack->user_regs.ip)
			return;
	} else {
		copy_words(&stack->user_regs, &ctx->regs, sizeof(ctx->regs));
	}
	if (settings.use_tables)
		unwind_user_frames(stack, task->mm, in_kernel);
	else
		list_user_frames(ctx, stack);
	if (stack->space.met_anonymous_code)
		announce_jit(task, state);
}
