/*
 * Walks native user frames by their unwind tables, from any registers.
 *
 * The verifier allows 8 nested calls, and 512 bytes of stack for all of them together. So the
 * loop's callback only chooses: each step is a call from there, and none leads on to the next.
 */
#pragma once

#include "unwind/stack.bpf.h"
#include "unwind/steps.bpf.h"

static __always_inline int unwind_frame(struct stack *stack)
{
	struct unwinder *unwinder = &stack->unwinder;
	int outcome = resolve_address(unwinder);

	if (outcome != STEP_TAKEN)
		return outcome;
	unwinder->hash_before_frame = stack->callers_hash;

	__u64 frame = push_user_frame(stack, unwinder->registers.ip - unwinder->after_call);

	if (!frame)
		return CUT_BAD_ADDRESS;
	if (is_32_bit(&stack->user_regs))
		return CUT_32_BIT;
	if (!find_rule(&stack->rules, frame, &unwinder->rule))
		return CUT_NO_TABLE;
	if (looks_like_fiber_entry(stack, frame))
		return outcome_at_entry(stack);
	/* That check may have lacked the code. The fast path must not skip it in the next round. */
	if (walk_lacks_memory())
		cached_rule_for(&stack->rules, frame)->frame = 0;
	outcome = step_to_caller(unwinder);
	return outcome == STEP_MET_NULL ? outcome_at_null(stack) : outcome;
}

/* The fast path, for a frame whose mapping and rule are cached. It mostly makes no call. */
static __always_inline bool unwind_plain_frame(struct stack *stack)
{
	__u64 address = stack->unwinder.registers.ip - stack->unwinder.after_call;

	if (!recall_mapping(&stack->space, address))
		return false;

	__u64 frame = address + stack->space.found.frame_bias;
	const struct cached_rule *cached = cached_rule_for(&stack->rules, frame);

	if (cached->frame != frame || !step_plainly(&stack->unwinder, &cached->rule))
		return false;
	push_frame(stack, frame);
	return true;
}

/* `index` counts the steps of the walk. */
static __always_inline int unwind_native_frame(struct stack *stack, __u32 index)
{
	return index && unwind_plain_frame(stack) ? STEP_TAKEN : unwind_frame(stack);
}

/* Gives what the walk's bpf_loop callback returns. */
static __always_inline long end_step(struct stack *stack, int outcome)
{
	stack->cut = outcome == STEP_TAKEN ? CUT_DEPTH : outcome;
	return outcome == STEP_TAKEN ? LOOP_CONTINUE : LOOP_STOP;
}

static long unwind_next(__u32 index, struct stack **context)
{
	return end_step(*context, unwind_native_frame(*context, index));
}

/*
 * Starts from stack->user_regs. With after_call, their ip follows the instruction that the task is
 * in, as during a system call.
 */
static __always_inline void push_native_frames(struct stack *stack, struct task_struct *task,
                                               bool after_call)
{
	struct stack *context = stack;

	begin_unwinding(&stack->unwinder, task, &stack->user_regs, after_call);
	bpf_loop(MAX_USER_FRAMES, unwind_next, &context, 0);
}
