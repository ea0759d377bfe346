/*
 * Walks native user frames by their unwind tables, from any registers.
 *
 * The verifier allows 8 nested calls, and 512 bytes of stack for all of them together. So the
 * loop's callback only chooses: each step is a call from there, and none leads on to the next.
 */
#pragma once

#include "unwind/stack.bpf.h"
#include "unwind/undescribed.bpf.h"

/* unwinder->rule must be that of the current frame. */
static __always_inline int step_to_caller(struct unwinder *unwinder)
{
	switch (unwinder->rule.kind) {
	case RULE_CFA:
		return step_by_rule(unwinder);
	case RULE_OUTERMOST:
		return CUT_NONE;
	case RULE_SIGNAL:
		return step_over_signal(unwinder);
	default:
		return step_undescribed(unwinder);
	}
}

static __always_inline int unwind_frame(struct stack *stack)
{
	struct unwinder *unwinder = &stack->unwinder;
	__u64 frame = push_user_frame(stack, unwinder->registers.ip - unwinder->after_call);

	if (!frame)
		return CUT_BAD_ADDRESS;
	if (is_32_bit(&stack->user_regs))
		return CUT_32_BIT;
	return find_rule(&stack->rules, frame, &unwinder->rule) ? step_to_caller(unwinder)
	                                                        : CUT_NO_TABLE;
}

/* The fast path, with no call: the mapping is that of the frame before, and the rule is cached. */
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

/*
 * Starts from stack->user_regs. With after_call, their ip follows the instruction that the task is
 * in, as during a system call.
 */
static __always_inline void push_native_frames(struct stack *stack, struct mm_struct *mm,
                                               bool after_call)
{
	struct unwinder *unwinder = &stack->unwinder;
	struct stack *context = stack;

	take_registers(&unwinder->registers, &stack->user_regs);
	start_interrupted(unwinder);
	unwinder->after_call = after_call;
	set_initial_sp(unwinder, mm ? mm->start_stack : 0);
	unwinder->window_size = 0;
	bpf_loop(MAX_USER_FRAMES, unwind_next, &context, 0);
}
