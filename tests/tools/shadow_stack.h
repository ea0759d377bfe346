/*
 * The true stack of a single-stepped program: the calls and signals that were seen to happen, and
 * have not returned. It reads no unwind rule and decodes no instruction. The program must have one
 * thread, and make no long jump.
 */
#pragma once

#include "base/vec.h"
#include "stepping.h"
#include "unwind_abi.h"

#define LONGEST_INSTRUCTION 15

/* A caller. It has returned, once the program is at this ip with this sp. */
struct shadow_frame {
	uint64_t ip, sp;
	bool is_interrupted; /* by a signal; else ip follows a call */
};

typedef VEC(struct shadow_frame) shadow_stack;

/* What a function that has just been entered will return to. */
static inline struct shadow_frame return_point(const struct tracee *tracee)
{
	if (IS_ARM64)
		return (struct shadow_frame){ .ip = tracee->link, .sp = tracee->sp };
	return (struct shadow_frame){ .ip = ptrace(PTRACE_PEEKDATA, tracee->pid, (void *)tracee->sp,
		                                   NULL),
		                      .sp = tracee->sp + 8 };
}

/* A call is known by its effect: it goes elsewhere, and leaves a way back to what follows it. */
static inline bool was_call(const struct tracee *before, const struct tracee *now)
{
	if (now->sp != before->sp - (IS_ARM64 ? 0 : 8))
		return false;

	uint64_t back = return_point(now).ip, length = back - before->ip;

	return IS_ARM64 ? length == 4 : length && length <= LONGEST_INSTRUCTION && back != now->ip;
}

static inline void shadow_update(shadow_stack *stack, const struct tracee *before,
                                 const struct tracee *now)
{
	const struct shadow_frame *top = stack->len ? &stack->at[stack->len - 1] : NULL;

	if (now->entered_handler) {
		vec_push(stack, { .ip = before->ip, .sp = before->sp, .is_interrupted = true });
		vec_push(stack, return_point(now));
	} else if (top && top->ip == now->ip && top->sp == now->sp) {
		stack->len--;
	} else if (was_call(before, now)) {
		vec_push(stack, return_point(now));
	}
}

/* The address of a frame, from 0 for the leaf to stack->len. A caller's lies in its call. */
static inline uint64_t shadow_address(const shadow_stack *stack, const struct tracee *now,
                                      size_t depth)
{
	if (!depth)
		return now->ip;
	return stack->at[stack->len - depth].ip - !stack->at[stack->len - depth].is_interrupted;
}
