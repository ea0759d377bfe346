/*
 * Steps out of code that is about to return, by doing to the stack what its instructions will do.
 * That is all there is to a small stub, such as CPython's for perf, and it needs no frame pointer.
 */
#pragma once

#include "unwind/records.bpf.h"

#define MAX_EPILOGUE_LENGTH 12 /* instructions */
/* What step_through_epilogue gives if the caller must be found in another way. */
#define NO_EPILOGUE (-1)

static __always_inline void note_load(struct epilogue *epilogue, __u8 number, __u64 address)
{
	if (number == REGISTER_FP)
		epilogue->fp_at = address;
	if (number == REGISTER_BASE)
		epilogue->base_at = address;
	if (IS_ARM64 && number == REGISTER_LINK)
		epilogue->link_at = address;
}

static long follow_instruction(__u32 index, struct unwinder **context)
{
	struct epilogue *epilogue = &(*context)->epilogue;
	struct stack_effect effect =
		stack_effect_of(index ? code_at(epilogue->ip) : epilogue->code);

	/* After a call that never returns, these may be the start of the next function. */
	if (!effect.size ||
	    ((effect.is_call || effect.sp_change < 0) && !(*context)->is_interrupted))
		return LOOP_STOP;
	for (int i = 0; i < 2; i++)
		note_load(epilogue, effect.loads[i], epilogue->sp + effect.load_offset + 8ULL * i);
	epilogue->ip += effect.size;
	epilogue->sp += effect.sp_change;
	epilogue->has_called |= effect.is_call;
	epilogue->has_returned = effect.is_return;
	return effect.is_return ? LOOP_STOP : LOOP_CONTINUE;
}

static __always_inline bool read_returned_to(const struct unwinder *unwinder, __u64 *ip)
{
	const struct epilogue *epilogue = &unwinder->epilogue;

	if (!IS_ARM64 || epilogue->link_at)
		return read_word(IS_ARM64 ? epilogue->link_at : epilogue->sp, ip);
	*ip = unwinder->registers.value[REGISTER_LINK];
	return !epilogue->has_called && unwinder->known >> REGISTER_LINK & 1;
}

/* `code` is that at the frame's ip. */
VERIFIED_ONCE int step_through_epilogue(struct unwinder *unwinder, __u64 code)
{
	if (!unwinder || !knows_sp(unwinder) || !stack_effect_of(code).size)
		return NO_EPILOGUE;

	struct epilogue *epilogue = &unwinder->epilogue;
	struct unwinder *context = unwinder;
	__u64 ip = 0;

	*epilogue = (struct epilogue){ .ip = unwinder->registers.ip,
		                       .code = code,
		                       .sp = unwinder->registers.value[REGISTER_SP] };
	bpf_loop(MAX_EPILOGUE_LENGTH, follow_instruction, &context, 0);
	if (!epilogue->has_returned)
		return NO_EPILOGUE;
	/* If it restores no frame pointer it has set none, and the one at hand is a caller's. */
	if (!read_returned_to(unwinder, &ip) || !is_return_address(unwinder, ip))
		return epilogue->fp_at ? NO_EPILOGUE : CUT_NO_RULE;
	if (epilogue->fp_at)
		note_saved(unwinder, FOLLOWED_FP, epilogue->fp_at);
	if (epilogue->base_at)
		note_saved(unwinder, FOLLOWED_BASE, epilogue->base_at);
	return return_to(unwinder, ip, epilogue->sp + CALL_DEPTH);
}
