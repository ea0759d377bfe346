#include "unwind/state_rules.h"

#include "unwind/unwind_builder.h"

#define SAVED_BY_FP_FLAGS ((RULE_SAVED_BY_FP << FOLLOWED_COUNT) - RULE_SAVED_BY_FP)
#define DERIVED_FLAGS                                                                              \
	(SAVED_BY_FP_FLAGS | RULE_CFA_IS_STORED | RULE_RETURN_IN_REGISTER | RULE_SAVED_LOW |       \
	 RULE_REGISTER_SURVIVES)
/* No instruction makes it, since theirs are odd. */
#define ANCHOR_OF_RULE 2

static const struct value return_address = { .kind = VALUE_RETURN_ADDRESS };

struct unwind_rule rule_at_entry(void)
{
	struct unwind_rule rule = IS_ARM64 ? rule_by_link(0) : rule_from(REGISTER_SP, 8);

	rule.pushed = ALL_UNCHANGED;
	return rule;
}

static bool fits_rule(uint32_t offset)
{
	return (int32_t)offset > INT16_MIN + 0x100 && (int32_t)offset < INT16_MAX - 0x100;
}

static bool count_from(const struct frame_state *state, uint8_t base, struct unwind_rule *rule)
{
	if (!counts_from_cfa(state->registers[base]))
		return false;
	*rule = rule_from(base, (int32_t)-state->registers[base].number);
	return true;
}

/* For a realigned frame, in which the old stack pointer is stored. */
static bool load_from(const struct frame_state *state, uint8_t base, struct unwind_rule *rule)
{
	struct value from = state->registers[base];

	for (int i = 0; from.kind == VALUE_STACK && i < MAX_SLOTS; i++) {
		const struct slot *slot = &state->slots[i];

		if (counts_from_cfa(slot->value) && slot->anchor == from.anchor &&
		    fits_rule(slot->value.number)) {
			*rule = rule_from(base, (int32_t)(slot->offset - from.number));
			rule->flags = RULE_CFA_IS_STORED;
			rule->cfa_addend = (int16_t)-slot->value.number;
			return true;
		}
	}
	return false;
}

/* Best are the registers that the sampler also knows in a caller's frame. */
static bool locate_cfa(const struct frame_state *state, struct unwind_rule *rule)
{
	if ((frame_state_has_record(state) && count_from(state, REGISTER_FP, rule)) ||
	    count_from(state, REGISTER_SP, rule) || load_from(state, REGISTER_FP, rule) ||
	    load_from(state, REGISTER_SP, rule))
		return true;
	for (int i = 0; i < FOLLOWED_COUNT; i++)
		if (count_from(state, FOLLOWED_REGISTER(i), rule))
			return true;
	for (int i = 0; i < REGISTER_COUNT; i++)
		if (count_from(state, i, rule))
			return true;
	return false;
}

/* Finds a slot with the value, and gives its offset from `origin`. */
static bool find_slot(const struct frame_state *state, struct value value, struct value origin,
                      int16_t *offset)
{
	for (int i = 0; origin.kind == VALUE_STACK && i < MAX_SLOTS; i++) {
		const struct slot *slot = &state->slots[i];

		if (slot->value.kind == value.kind && slot->value.number == value.number &&
		    slot->anchor == origin.anchor && fits_rule(slot->offset - origin.number)) {
			*offset = (int16_t)(slot->offset - origin.number);
			return true;
		}
	}
	return false;
}

/* From where a rule's offsets of saved values count. */
static struct value origin_of(const struct frame_state *state, const struct unwind_rule *rule)
{
	return rule->flags & RULE_SAVED_LOW ? state->registers[rule->cfa_register]
	                                    : stack_value(ANCHOR_CFA, 0);
}

static bool locate_return_address(const struct frame_state *state, struct unwind_rule *rule)
{
	if (find_slot(state, return_address, origin_of(state, rule), &rule->return_at))
		return true;
	if (find_slot(state, return_address, state->registers[rule->cfa_register],
	              &rule->return_at)) {
		rule->flags |= RULE_SAVED_LOW;
		return true;
	}
	for (int i = REGISTER_COUNT - 1; i >= 0; i--) { /* the link register comes first */
		if (state->registers[i].kind == VALUE_RETURN_ADDRESS) {
			rule->flags |= RULE_RETURN_IN_REGISTER;
			rule->return_at = (int16_t)i;
			return true;
		}
	}
	return false;
}

static void locate_saved(const struct frame_state *state, int followed, struct unwind_rule *rule)
{
	struct value wanted = callers_value(followed);
	int16_t *saved = &rule->saved[followed];

	if (find_slot(state, wanted, origin_of(state, rule), saved))
		return;
	if (values_are_equal(state->registers[FOLLOWED_REGISTER(followed)], wanted))
		*saved = SAVED_UNCHANGED;
	else if (find_slot(state, wanted, state->registers[REGISTER_FP], saved))
		rule->flags |= RULE_SAVED_BY_FP << followed;
	else
		*saved = SAVED_LOST;
}

/* Whether its slots of pushed registers count from a return address that is in its usual place. */
static bool has_plain_slots(const struct unwind_rule *rule)
{
	return !(rule->flags & ~(RULE_CFA_IS_STORED | RULE_REGISTER_SURVIVES)) &&
	       rule->return_at == -8;
}

static uint32_t pushed_slot(const struct frame_state *state, int tracked,
                            const struct unwind_rule *rule)
{
	int16_t offset;

	if (has_plain_slots(rule) &&
	    find_slot(state, callers_value(tracked), stack_value(ANCHOR_CFA, -8), &offset) &&
	    offset < 0 && offset > -8 * SLOT_UNCHANGED && !(offset % 8))
		return -offset / 8;
	return values_are_equal(state->registers[TRACKED_REGISTER(tracked)], callers_value(tracked))
	               ? SLOT_UNCHANGED
	               : SLOT_LOST;
}

struct unwind_rule rule_of_state(const struct frame_state *state)
{
	struct unwind_rule rule;

	if (state->is_outermost)
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (!locate_cfa(state, &rule) || !locate_return_address(state, &rule))
		return (struct unwind_rule){ .kind = RULE_UNKNOWN };
	for (int i = 0; i < FOLLOWED_COUNT; i++)
		locate_saved(state, i, &rule);
	rule.pushed = 0;
	for (int i = 0; i < PUSHED_COUNT; i++)
		rule.pushed |= pushed_slot(state, FOLLOWED_COUNT + i, &rule) << SLOT_BITS * i;
	return rule;
}

static bool is_of_derived_form(struct unwind_rule rule)
{
	return rule.kind == RULE_CFA && !(rule.flags & ~DERIVED_FLAGS) &&
	       rule.cfa_register < REGISTER_COUNT &&
	       (!(rule.flags & RULE_RETURN_IN_REGISTER) ||
	        (uint16_t)rule.return_at < REGISTER_COUNT);
}

static struct value moved(struct value address, int32_t offset)
{
	return address.kind == VALUE_STACK ? stack_value(address.anchor, address.number + offset)
	                                   : (struct value){ .kind = VALUE_UNKNOWN };
}

/* For any tracked register, what unwind_rule.saved is for a followed one. */
static int16_t saved_in(const struct unwind_rule *rule, int tracked)
{
	if (tracked < FOLLOWED_COUNT)
		return rule->saved[tracked];

	int slot = rule->pushed >> SLOT_BITS * (tracked - FOLLOWED_COUNT) & SLOT_UNCHANGED;

	if (slot == SLOT_UNCHANGED)
		return SAVED_UNCHANGED;
	return (int16_t)(slot != SLOT_LOST && has_plain_slots(rule) ? -8 - 8 * slot : SAVED_LOST);
}

static struct value place_of_saved(const struct frame_state *state, const struct unwind_rule *rule,
                                   int tracked)
{
	bool is_by_fp = tracked < FOLLOWED_COUNT && rule->flags & RULE_SAVED_BY_FP << tracked;

	return moved(is_by_fp ? state->registers[REGISTER_FP] : origin_of(state, rule),
	             saved_in(rule, tracked));
}

bool state_of_rule(struct unwind_rule rule, struct frame_state *out)
{
	if (!is_of_derived_form(rule))
		return false;

	struct value *base = &out->registers[rule.cfa_register];

	*out = (struct frame_state){ .is_outermost = false };
	if (rule.flags & RULE_CFA_IS_STORED) {
		*base = stack_value(ANCHOR_OF_RULE, 0);
		frame_state_store(out, moved(*base, rule.cfa_offset), 8,
		                  stack_value(ANCHOR_CFA, -rule.cfa_addend));
	} else {
		*base = stack_value(ANCHOR_CFA, -(uint32_t)rule.cfa_offset);
	}
	if (rule.flags & RULE_RETURN_IN_REGISTER)
		out->registers[rule.return_at] = return_address;
	else
		frame_state_store(out, moved(origin_of(out, &rule), rule.return_at), 8,
		                  return_address);
	for (int i = 0; i < TRACKED_COUNT; i++) {
		int16_t saved = saved_in(&rule, i);

		if (saved == SAVED_UNCHANGED && TRACKED_REGISTER(i) != rule.cfa_register)
			out->registers[TRACKED_REGISTER(i)] = callers_value(i);
		else if (saved != SAVED_UNCHANGED && saved != SAVED_LOST)
			frame_state_store(out, place_of_saved(out, &rule, i), 8, callers_value(i));
	}
	return true;
}

static bool finds_saved(const struct frame_state *state, const struct unwind_rule *rule,
                        int tracked)
{
	int16_t saved = saved_in(rule, tracked);
	struct value found =
		saved == SAVED_UNCHANGED
			? state->registers[TRACKED_REGISTER(tracked)]
			: frame_state_load(state, place_of_saved(state, rule, tracked));

	return saved == SAVED_LOST || values_are_equal(found, callers_value(tracked));
}

enum fit state_fits_rule(const struct frame_state *state, struct unwind_rule rule)
{
	if (state->is_outermost && rule.kind == RULE_OUTERMOST)
		return FIT_ALL;
	if (!is_of_derived_form(rule))
		return FIT_UNDECIDED;

	struct value cfa = moved(state->registers[rule.cfa_register], rule.cfa_offset);
	struct value back =
		rule.flags & RULE_RETURN_IN_REGISTER
			? state->registers[rule.return_at]
			: frame_state_load(state, moved(origin_of(state, &rule), rule.return_at));

	if (rule.flags & RULE_CFA_IS_STORED)
		cfa = moved(frame_state_load(state, cfa), rule.cfa_addend);
	if (cfa.kind != VALUE_STACK && counts_from_cfa(state->registers[REGISTER_SP]))
		return FIT_CONTRADICTS; /* the rule needs a frame that is not there */
	if (!counts_from_cfa(cfa))
		return FIT_UNDECIDED;
	if (cfa.number || back.kind != VALUE_RETURN_ADDRESS)
		return FIT_CONTRADICTS;
	for (int i = 0; i < TRACKED_COUNT; i++)
		if (!finds_saved(state, &rule, i))
			return FIT_FRAME;
	return FIT_ALL;
}
