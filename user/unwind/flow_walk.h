/*
 * Follows the control flow from one place, with the state of its frame, and gives each instruction
 * that it reaches a rule. docs/derived-rules.md explains what is taken as proof.
 */
#pragma once

#include "unwind/bare_code.h"
#include "unwind/frame_state.h"

/* Why a walk's first state is believed. From EVIDENCE_TAKEN on, the code must bear it out. */
enum evidence {
	EVIDENCE_CALLED,
	EVIDENCE_NAMED,
	EVIDENCE_PROCESS_ENTRY,
	EVIDENCE_TAKEN,     /* its address is, so it may be a function */
	EVIDENCE_APART,     /* and no jump nearby could use it as a label */
	EVIDENCE_NONE,      /* it may be a function all the same */
	EVIDENCE_NEIGHBOUR, /* it may be a block in the frame of code nearby */
};

/* Derives the rules of the function that a call leads to, unless that has been done. */
void flow_walk_callee(struct bare_code *code, uint64_t address);
/*
 * False, and no rule is given, if the code does not fit the state. If that showed at a jump into
 * code that has a rule, *met is set to the rule.
 */
bool flow_walk_from(struct bare_code *code, uint64_t address, const struct frame_state *state,
                    enum evidence evidence, struct unwind_rule *met);
