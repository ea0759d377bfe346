/*
 * Steps to the caller of code that no rule describes, such as generated code. It follows the code's
 * epilogue if that comes next, and else the frame pointer. A return address must come after a call
 * instruction, or be part of a chain of frame records that leads to such a one.
 */
#pragma once

#include "unwind/epilogue.bpf.h"
#include "unwind/own_stack.bpf.h"
#include "unwind/records.bpf.h"

/* A call to at most this far before the sampled instruction is taken to have led to it. */
#define STUB_SIZE 48
/* An address that is further off than this is in another function. */
#define MAX_FUNCTION_SIZE (1ULL << 20)

VERIFIED_ONCE int return_if_called(struct unwinder *unwinder, __u64 ip, __u64 sp)
{
	if (!unwinder)
		return CUT_NO_RULE;
	if (!is_return_address(unwinder, ip))
		return CUT_NO_RULE;
	return_to(unwinder, ip, sp);
	if (IS_ARM64 && unwinder->rule.kind != RULE_FRAMELESS)
		unwinder->known &= ~(1U << REGISTER_SP);
	return STEP_TAKEN;
}

/* Where an interrupted function would return to, had it only pushed this many bytes. Or 0. */
static __always_inline __u64 early_return_address(const struct unwinder *unwinder, int depth)
{
	const __u64 *value = unwinder->registers.value;
	__u64 ip = 0;

	if (IS_ARM64)
		return without_signature(unwinder, value[REGISTER_LINK]);
	read_word(value[REGISTER_SP] + depth, &ip);
	return ip;
}

static __always_inline int return_early(struct unwinder *unwinder, int depth)
{
	return return_if_called(unwinder, early_return_address(unwinder, depth),
	                        unwinder->registers.value[REGISTER_SP] +
	                                (IS_ARM64 ? 0 : depth + 8));
}

/* An arm64 leaf need make no frame record, and the one at hand is then its caller's. */
static __always_inline bool is_leaf_without_record(const struct unwinder *unwinder, __u64 recorded)
{
	if (!IS_ARM64 || !unwinder->is_interrupted)
		return false;

	__u64 link = early_return_address(unwinder, 0);

	return link != without_signature(unwinder, recorded) &&
	       link - unwinder->registers.ip + MAX_FUNCTION_SIZE > 2 * MAX_FUNCTION_SIZE &&
	       follows_call(link);
}

VERIFIED_ONCE int step_by_frame_pointer(struct unwinder *unwinder)
{
	__u64 fp = 0, ip = 0;

	if (!unwinder || !get_register(unwinder, REGISTER_FP, &fp))
		return CUT_NO_RULE;
	if (!fp && unwinder->arrival == BY_FRAME_POINTER)
		return is_in_start_up_frames(unwinder) || is_thread_exit(unwinder->registers.ip)
		               ? CUT_NONE
		               : STEP_MET_NULL;
	if (fp % sizeof(fp) || fp - unwinder->registers.value[REGISTER_SP] > MAX_FRAME_SIZE ||
	    may_be_callers_record(unwinder, fp) ||
	    !read_return_address(unwinder, fp + sizeof(fp), &ip))
		return CUT_NO_RULE;
	if (is_leaf_without_record(unwinder, ip))
		return return_early(unwinder, 0);

	bool is_called = is_return_address(unwinder, ip);

	if (!is_called && !leads_to_call(unwinder, fp))
		return CUT_NO_RULE;
	enter_caller(unwinder, ip, fp + 2 * sizeof(fp), SLOT_LOST, BY_FRAME_POINTER);
	unwinder->after_call = is_called;
	unwinder->known &= ~(1U << REGISTER_BASE | (__u32)IS_ARM64 << REGISTER_SP);
	note_saved(unwinder, FOLLOWED_FP, fp);
	return STEP_TAKEN;
}

VERIFIED_ONCE int step_undescribed(struct unwinder *unwinder)
{
	if (!unwinder)
		return CUT_NO_RULE;

	__u64 ip = unwinder->registers.ip, code = code_at(ip);

	if (is_at_process_entry(unwinder))
		return CUT_NONE;
	if (is_signal_return(ip, code))
		return step_over_signal(unwinder);

	int outcome = step_through_epilogue(unwinder, code);

	if (outcome != NO_EPILOGUE)
		return outcome;
	if (unwinder->is_interrupted) {
		int depth = return_address_depth(code);

		if (depth >= 0)
			return return_early(unwinder, depth);
		if (unwinder->rule.kind == RULE_FRAMELESS ||
		    ip - direct_call_target(early_return_address(unwinder, 0)) <= STUB_SIZE)
			return return_early(unwinder, 0);
	}
	return unwinder->rule.kind == RULE_NONE ? step_by_frame_pointer(unwinder) : CUT_NO_RULE;
}
