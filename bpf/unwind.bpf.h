/* Steps from a user frame to its caller. When in doubt it stops: a caller is never guessed. */
#pragma once

#include "rules.bpf.h"
#include "x86.bpf.h"

/* A step gives this, or the enum stack_cut with which the walk ends. */
#define STEP_TAKEN CUT_REASONS

#define ALL_REGISTERS ((1U << REGISTER_COUNT) - 1)
#define KEPT_REGISTERS (1U << REGISTER_SP | 1U << REGISTER_FP | 1U << REGISTER_BX)
/* A frame pointer further than this above the stack pointer is taken for other data. */
#define MAX_FRAME_SIZE (8 << 20)
/* A call to at most this far before the sampled instruction is taken to have led to it. */
#define STUB_SIZE 48
/* How far a process's first function may have moved the stack pointer. */
#define ENTRY_FRAME_SIZE 32

/* One read of user memory costs about the same up to this size. */
#define WINDOW_SIZE 512
#define SMALLEST_PAGE 4096

struct unwinder {
	struct registers registers;
	__u64 saved_at[FOLLOWED_COUNT]; /* if not 0, the value is still to be read from there */
	__u64 initial_sp;               /* of the process */
	__u32 known;                    /* a bit for each register */
	__u32 after_call;               /* ip is that of the instruction after the frame's own */
	__u32 is_interrupted;           /* the frame may be anywhere in its function */
	__u32 came_by_fp;
	struct unwind_rule rule; /* for the current frame */
	__u64 window_start, window_size;
	__u64 window[WINDOW_SIZE / sizeof(__u64)]; /* the part of the stack that was last read */
};

static __always_inline bool read_word(__u64 address, __u64 *value)
{
	return !bpf_probe_read_user(value, sizeof(*value), (void *)address);
}

static __always_inline bool read_from_window(const struct unwinder *unwinder, __u64 address,
                                             __u64 *value)
{
	__u64 inside = address - unwinder->window_start;

	*value = unwinder->window[inside % WINDOW_SIZE / sizeof(__u64)];
	return inside < unwinder->window_size && !(inside % sizeof(__u64));
}

/* Also takes in what lies above it, where the callers' return addresses are. */
static __always_inline bool read_return_address(struct unwinder *unwinder, __u64 address,
                                                __u64 *value)
{
	__u64 size = SMALLEST_PAGE - address % SMALLEST_PAGE;

	if (read_from_window(unwinder, address, value))
		return true;
	if (address % sizeof(__u64))
		return read_word(address, value);
	size = size < WINDOW_SIZE ? size : WINDOW_SIZE;
	unwinder->window_start = address;
	unwinder->window_size =
		AT_MOST(size, WINDOW_SIZE) &&
				!bpf_probe_read_user(unwinder->window, size, (void *)address)
			? size
			: 0;
	return read_from_window(unwinder, address, value);
}

/* Call once all registers have been set. */
static __always_inline void start_interrupted(struct unwinder *unwinder)
{
	for (int i = 0; i < FOLLOWED_COUNT; i++)
		unwinder->saved_at[i] = 0;
	unwinder->known = ALL_REGISTERS;
	unwinder->after_call = unwinder->came_by_fp = false;
	unwinder->is_interrupted = true;
}

/* Most saved registers are never needed, so they are read only here. */
VERIFIED_ONCE int get_register(struct unwinder *unwinder, __u64 number, __u64 *value)
{
	if (!unwinder || !value || !AT_MOST(number, REGISTER_COUNT - 1) ||
	    !(unwinder->known >> number & 1))
		return false;
	for (int i = 0; i < FOLLOWED_COUNT; i++) {
		if (number == FOLLOWED_REGISTER(i) && unwinder->saved_at[i]) {
			if (!read_word(unwinder->saved_at[i], &unwinder->registers.value[number]))
				return false;
			unwinder->saved_at[i] = 0;
		}
	}
	*value = unwinder->registers.value[number];
	return true;
}

static __always_inline void note_saved(struct unwinder *unwinder, int followed, __u64 address)
{
	unwinder->saved_at[followed] = address;
	unwinder->known |= 1U << FOLLOWED_REGISTER(followed);
}

static __always_inline int return_to(struct unwinder *unwinder, __u64 ip, __u64 sp)
{
	unwinder->registers.ip = ip;
	unwinder->registers.value[REGISTER_SP] = sp;
	unwinder->known &= KEPT_REGISTERS;
	unwinder->is_interrupted = unwinder->rule.flags & RULE_INTERRUPTS;
	unwinder->after_call = !unwinder->is_interrupted;
	unwinder->came_by_fp = false;
	return STEP_TAKEN;
}

VERIFIED_ONCE int follow_saved_registers(struct unwinder *unwinder, __u64 cfa)
{
	if (!unwinder)
		return 0;

	const struct unwind_rule *rule = &unwinder->rule;
	__u32 by_fp = (RULE_SAVED_BY_FP << FOLLOWED_COUNT) - RULE_SAVED_BY_FP;
	__u64 fp = 0;

	if (rule->flags & (by_fp | RULE_FP_IF_FRAMED))
		get_register(unwinder, REGISTER_FP, &fp);
	for (int i = 0; i < FOLLOWED_COUNT; i++) {
		__u64 base = rule->flags & RULE_SAVED_BY_FP << i ? fp : cfa;

		if (rule->saved[i] == SAVED_LOST || !base)
			unwinder->known &= ~(1U << FOLLOWED_REGISTER(i));
		else if (rule->saved[i] != SAVED_UNCHANGED &&
		         (!(rule->flags & RULE_FP_IF_FRAMED) || fp == base + rule->saved[i]))
			note_saved(unwinder, i, base + rule->saved[i]);
	}
	return 0;
}

VERIFIED_ONCE int step_by_rule(struct unwinder *unwinder)
{
	if (!unwinder)
		return CUT_NO_RULE;

	const struct unwind_rule *rule = &unwinder->rule;
	__u64 cfa = 0, ip = 0;

	if (!get_register(unwinder, rule->cfa_register, &cfa))
		return CUT_NO_RULE;
	cfa += rule->cfa_offset;
	if ((rule->flags & RULE_CFA_IS_STORED) && !read_word(cfa, &cfa))
		return CUT_UNREADABLE;
	cfa += rule->cfa_addend;
	if (rule->flags & RULE_RETURN_IN_REGISTER) {
		if (!get_register(unwinder, (__u16)rule->return_at, &ip))
			return CUT_NO_RULE;
	} else if (!read_return_address(unwinder, cfa + rule->return_at, &ip)) {
		return CUT_UNREADABLE;
	}
	follow_saved_registers(unwinder, cfa);
	return return_to(unwinder, ip, cfa);
}

/* step_by_rule, for a rule that counts from the stack pointer. False, with nothing done, for any
 * other. */
static __always_inline bool step_plainly(struct unwinder *unwinder, const struct unwind_rule *rule)
{
	__u64 cfa = unwinder->registers.value[REGISTER_SP] + rule->cfa_offset, ip;

	if (rule->kind != RULE_CFA || rule->flags || rule->cfa_register != REGISTER_SP ||
	    rule->cfa_addend || !read_from_window(unwinder, cfa + rule->return_at, &ip))
		return false;
	for (int i = 0; i < FOLLOWED_COUNT; i++) {
		if (rule->saved[i] == SAVED_LOST)
			unwinder->known &= ~(1U << FOLLOWED_REGISTER(i));
		else if (rule->saved[i] != SAVED_UNCHANGED)
			note_saved(unwinder, i, cfa + rule->saved[i]);
	}
	unwinder->rule.flags = 0;
	return return_to(unwinder, ip, cfa);
}

VERIFIED_ONCE int step_over_signal(struct unwinder *unwinder)
{
	if (!unwinder || !take_signal_registers(&unwinder->registers))
		return CUT_UNREADABLE;
	start_interrupted(unwinder);
	return STEP_TAKEN;
}

/* Without a rule to vouch for it, a word is a return address only if the code there agrees. */
static __always_inline int return_through(struct unwinder *unwinder, __u64 slot)
{
	__u64 ip = 0;

	if (!read_word(slot, &ip) || !(follows_call(ip) || is_signal_return(code_at(ip))))
		return CUT_NO_RULE;
	return return_to(unwinder, ip, slot + sizeof(ip));
}

VERIFIED_ONCE int step_by_frame_pointer(struct unwinder *unwinder)
{
	__u64 fp = 0;

	if (!unwinder || !get_register(unwinder, REGISTER_FP, &fp))
		return CUT_NO_RULE;
	if (!fp && unwinder->came_by_fp)
		return CUT_NONE;
	if (fp % sizeof(fp) || fp - unwinder->registers.value[REGISTER_SP] > MAX_FRAME_SIZE)
		return CUT_NO_RULE;

	int outcome = return_through(unwinder, fp + sizeof(fp));

	unwinder->known &= ~(1U << REGISTER_BX);
	note_saved(unwinder, FOLLOWED_FP, fp);
	unwinder->came_by_fp = true;
	return outcome;
}

VERIFIED_ONCE int step_undescribed(struct unwinder *unwinder)
{
	if (!unwinder)
		return CUT_NO_RULE;

	__u64 ip = unwinder->registers.ip, sp = unwinder->registers.value[REGISTER_SP], top = 0;
	__u64 code = code_at(ip);

	if (unwinder->initial_sp - sp <= ENTRY_FRAME_SIZE)
		return CUT_NONE;
	if (is_signal_return(code))
		return step_over_signal(unwinder);
	if (unwinder->is_interrupted) {
		int depth = return_address_depth(code);

		if (depth >= 0)
			return return_through(unwinder, sp + depth);
		if (unwinder->rule.kind == RULE_FRAMELESS ||
		    (read_word(sp, &top) && ip - direct_call_target(top) <= STUB_SIZE))
			return return_through(unwinder, sp);
	}
	return unwinder->rule.kind == RULE_NONE ? step_by_frame_pointer(unwinder) : CUT_NO_RULE;
}

/* unwinder->rule must be that of the current frame. */
VERIFIED_ONCE int step_to_caller(struct unwinder *unwinder)
{
	if (!unwinder)
		return CUT_NO_RULE;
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
