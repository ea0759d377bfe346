/* From the state of a frame to its unwind rule, and back. */
#pragma once

#include "unwind/frame_state.h"

/* How far a state bears a rule out. */
enum fit {
	FIT_CONTRADICTS,
	FIT_UNDECIDED,
	FIT_FRAME, /* the rule finds the CFA and the return address */
	FIT_ALL,   /* and the saved registers */
};

/* The rule at a function's first instruction. */
struct unwind_rule rule_at_entry(void);
/* RULE_UNKNOWN if the state does not lead to the CFA and the return address. */
struct unwind_rule rule_of_state(const struct frame_state *state);
/* A state that has only what the rule says. False if the rule is not of a form that is derived. */
bool state_of_rule(struct unwind_rule rule, struct frame_state *out);
enum fit state_fits_rule(const struct frame_state *state, struct unwind_rule rule);
