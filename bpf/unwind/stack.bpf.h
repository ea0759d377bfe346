/*
 * The frames of one sample, leaf first, and the state of the walk that finds them. Each other file
 * of this folder adds frames of one kind.
 */
#pragma once

#include "mappings.bpf.h"
#include "unwind/cfi.bpf.h"

struct stack {
	__u64 depth;
	__u64 cut;
	__u64 callers_hash; /* of all frames but the first */
	__u64 frames[MAX_FRAMES];
	struct user_regs user_regs; /* where the walk of user frames starts */
	struct address_space space;
	struct unwinder unwinder;
	struct rule_cache rules;
	__u64 addresses[MAX_USER_FRAMES]; /* from the kernel's own walk */
};

/* Empties the stack. `pid` is the task's process, as the loader knows it. */
static __always_inline void begin_stack(struct stack *stack, struct task_struct *task, __u32 pid,
                                        bool is_root)
{
	stack->depth = 0;
	stack->cut = CUT_NONE;
	stack->callers_hash = settings.hash_seed;
	enter_address_space(&stack->space, task, pid, is_root);
}

/* The registers that the task had when it entered the kernel. False if it has no user stack. */
static __always_inline bool take_saved_registers(struct stack *stack, struct task_struct *task)
{
	bpf_probe_read_kernel(&stack->user_regs, sizeof(stack->user_regs),
	                      (void *)bpf_task_pt_regs(task));
	/* Kernel workers have none. Nor has a task midway through exec or exit. */
	return stack->space.code_start && stack->user_regs.ip;
}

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

/* The stack as it was at some point. */
struct stack_mark {
	__u64 depth, callers_hash;
};

static __always_inline void mark_stack(const struct stack *stack, struct stack_mark *mark)
{
	*mark = (struct stack_mark){ .depth = stack->depth, .callers_hash = stack->callers_hash };
}

/* Takes back the frames that have been added since. */
static __always_inline void rewind_stack(struct stack *stack, const struct stack_mark *mark)
{
	stack->depth = mark->depth;
	stack->callers_hash = mark->callers_hash;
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
