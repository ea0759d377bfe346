#include "unwind/cfi_rule.h"

static bool fits_16(int64_t value)
{
	return value > SAVED_LOST && value < SAVED_UNCHANGED;
}

static int64_t wrapping_sum(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a + (uint64_t)b);
}

static bool is_by(struct cfi_place place, uint32_t base)
{
	return place.kind == PLACE_BY_REGISTER && place.base == base;
}

/* Says the same in the commonest way. An offset from the CFA is raised by `lower`. */
static struct cfi_place simplified(const struct cfi_state *state, struct cfi_place place,
                                   int32_t lower)
{
	bool is_plain = state->cfa_kind == CFA_PLAIN;

	if (is_plain && is_by(place, state->cfa_register)) {
		place.kind = PLACE_BY_CFA;
		place.offset = (int64_t)((uint64_t)place.offset - (uint64_t)state->cfa_offset);
	}
	/* When only the return address is left of the frame, all has been restored. */
	if (place.kind == PLACE_STALE && is_plain && state->cfa_register == REGISTER_SP &&
	    state->cfa_offset == (IS_ARM64 ? 0 : 8))
		place.kind = PLACE_UNCHANGED;
	if (place.kind == PLACE_BY_CFA)
		place.offset = wrapping_sum(place.offset, lower);
	return place;
}

/* The flag that changes the meaning of all of unwind_rule.saved to that of this place. */
static uint32_t shared_flag(struct cfi_place place)
{
	return place.kind == PLACE_IN_REGISTER ? RULE_SAVED_IN_REGISTER
	       : is_by(place, REGISTER_SP)     ? RULE_SAVED_BY_SP
	                                       : 0;
}

/* If the registers need different flags, the frame pointer has its way. */
static void set_followed(struct unwind_rule *rule, const struct cfi_state *state, int32_t lower)
{
	bool has_saved = false;

	for (int i = 0; i < FOLLOWED_COUNT; i++) {
		struct cfi_place place = simplified(state, state->saved[i], lower);
		int64_t value = place.kind == PLACE_IN_REGISTER ? place.base : place.offset;
		uint32_t flag = shared_flag(place);

		if (place.kind == PLACE_UNCHANGED)
			continue;
		rule->saved[i] = SAVED_LOST;
		if (!fits_16(value) ||
		    (!flag && place.kind != PLACE_BY_CFA && !is_by(place, REGISTER_FP)) ||
		    (has_saved &&
		     flag != (rule->flags & (RULE_SAVED_IN_REGISTER | RULE_SAVED_BY_SP))))
			continue;
		rule->saved[i] = (int16_t)value;
		rule->flags |= is_by(place, REGISTER_FP) ? (uint32_t)RULE_SAVED_BY_FP << i : flag;
		has_saved = true;
	}
}

static uint32_t slot_of(const struct unwind_rule *rule, struct cfi_place place)
{
	bool is_by_fp = rule->flags & RULE_SAVED_BY_FP;
	uint64_t below = (is_by_fp ? 0 : (uint64_t)rule->return_at) - (uint64_t)place.offset;

	if (place.kind == PLACE_UNCHANGED)
		return SLOT_UNCHANGED;
	if (is_by_fp ? !is_by(place, REGISTER_FP)
	             : place.kind != PLACE_BY_CFA || (rule->flags & RULE_RETURN_IN_REGISTER))
		return SLOT_LOST;
	return below % 8 == 0 && below / 8 < SLOT_UNCHANGED ? below / 8 : SLOT_LOST;
}

static bool set_cfa(struct unwind_rule *rule, const struct cfi_state *state)
{
	bool is_loaded = state->cfa_kind == CFA_STORED || state->cfa_kind == CFA_INDEXED;

	if (state->cfa_kind == CFA_UNKNOWN || state->cfa_register >= REGISTER_COUNT ||
	    state->cfa_offset != (int32_t)state->cfa_offset ||
	    (is_loaded && !fits_16(state->cfa_addend)))
		return false;
	*rule = rule_from(state->cfa_register, (int32_t)state->cfa_offset);
	if (is_loaded) {
		rule->flags = RULE_CFA_IS_STORED |
		              (state->cfa_kind == CFA_INDEXED ? RULE_CFA_IS_INDEXED : 0);
		rule->cfa_addend = (int16_t)state->cfa_addend;
	}
	return true;
}

struct unwind_rule cfi_rule_of(const struct cfi_state *state, uint64_t return_column)
{
	struct cfi_place back = simplified(state, state->return_address, 0);
	struct unwind_rule rule;
	int32_t lower = 0;

	if (back.kind == PLACE_UNDEFINED)
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (back.kind == PLACE_UNCHANGED && return_column < REGISTER_COUNT)
		back = (struct cfi_place){ .kind = PLACE_IN_REGISTER, .base = return_column };
	/* Only longjmp and its like say where the stack pointer is. They return to no caller. */
	if (!set_cfa(&rule, state) || state->sp.kind != PLACE_UNCHANGED)
		return (struct unwind_rule){ .kind = RULE_UNKNOWN };
	/* gcc for arm64 saves registers at the bottom of a frame, however large. */
	if (back.kind == PLACE_BY_CFA && state->cfa_kind == CFA_PLAIN && !fits_16(back.offset)) {
		lower = rule.cfa_offset;
		back.offset = wrapping_sum(back.offset, lower);
		rule.flags |= RULE_SAVED_LOW;
	}
	if (back.kind == PLACE_IN_REGISTER && back.base < REGISTER_COUNT) {
		rule.return_at = (int16_t)back.base;
		rule.flags |= RULE_RETURN_IN_REGISTER;
	} else if (back.kind == PLACE_BY_CFA && fits_16(back.offset)) {
		rule.return_at = (int16_t)back.offset;
	} else {
		return (struct unwind_rule){ .kind = RULE_UNKNOWN };
	}
	set_followed(&rule, state, lower);
	rule.pushed = 0;
	for (int i = 0; i < PUSHED_COUNT; i++)
		rule.pushed |=
			slot_of(&rule, simplified(state, state->saved[FOLLOWED_COUNT + i], lower))
			<< i * SLOT_BITS;
	return rule;
}
