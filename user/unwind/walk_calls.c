/* How a walk passes a call, and how it finds the calls that do not return. */
#include "unwind/state_rules.h"
#include "unwind/walk.h"

#define STACK_ALIGNMENT 16

void walk_restart_without(struct walk *walk, uint32_t call)
{
	bare_code_mark(walk->code, walk->calls.at[call - 1].address, MARK_NO_RETURN);
	walk->status = WALK_RESTARTS;
}

bool walk_blame_call(struct walk *walk, const struct path *path, struct value sp,
                     bool takes_suspects)
{
	uint32_t suspect = 0;

	for (uint32_t at = path->last_call; at && walk_afford(walk, 1, 0);) {
		const struct passed_call *call = &walk->calls.at[at - 1];

		if (values_are_equal(call->sp, sp) && walk->evidence != EVIDENCE_NEIGHBOUR) {
			walk_restart_without(walk, at);
			return true;
		}
		suspect = !suspect && call->is_suspect ? at : suspect;
		at = call->previous;
	}
	if (suspect && takes_suspects && !walk_needs_proof(walk))
		walk_restart_without(walk, suspect);
	return walk->status != WALK_SOUND;
}

bool walk_blame_last_call(struct walk *walk, const struct path *path)
{
	uint32_t at = path->last_call;

	/* Calls that need no aligned stack may lie between. */
	while (at && !walk->calls.at[at - 1].is_proper && walk_afford(walk, 1, 0))
		at = walk->calls.at[at - 1].previous;
	if (at && !path->state.is_outermost)
		walk_restart_without(walk, at);
	return walk->status != WALK_SOUND;
}

/* Whether the state is one in which compiled code makes calls. */
static bool is_ready_to_call(const struct frame_state *state)
{
	struct value sp = state->registers[REGISTER_SP];

	if (IS_ARM64)
		return rule_of_state(state).kind == RULE_CFA;
	return counts_from_cfa(sp) ? !(sp.number % STACK_ALIGNMENT) && sp.number
	                           : rule_of_state(state).kind == RULE_CFA;
}

/*
 * A call that does not return is followed by padding, by another function, or by a cold part of
 * one. What is left out here in error is later tried as a block in the caller's frame.
 */
static bool may_run_on(struct walk *walk, const struct path *path, uint64_t end,
                       enum outcome outcome)
{
	uint64_t next = bare_code_skip_padding(walk->code, end);
	uint16_t marks = bare_code_marks(walk->code, next);
	bool is_padded = next - end > MIN_INSTRUCTION_SIZE && !(marks & MARK_JUMPED_TO);

	if (outcome == OUTCOME_NEVER ||
	    (bare_code_marks(walk->code, path->address) & MARK_NO_RETURN))
		return false;
	if (!bare_code_region(walk->code, next) || (marks & MARKS_OF_ENTRY)) {
		walk_note_exit(walk, path,
		               outcome == OUTCOME_RETURNS ? OUTCOME_MAYBE : OUTCOME_NEVER,
		               CALLER_SAVED);
		return false;
	}
	if (outcome == OUTCOME_RETURNS ||
	    !(is_padded || (marks & (MARK_TAKEN | MARK_JUMPED_TO_FROM_AFAR))))
		return true;
	walk_note_exit(walk, path, OUTCOME_MAYBE, CALLER_SAVED);
	return false;
}

bool walk_follow_call(struct walk *walk, struct path *path, const struct effects *effects,
                      struct callee callee)
{
	uint64_t end = path->address + effects->size;
	bool is_ready = is_ready_to_call(&path->state), is_sure = callee.outcome == OUTCOME_RETURNS;
	/* Without one, running on into the next function would look like a proper return. */
	bool has_frame = state_fits_rule(&path->state, rule_at_entry()) < FIT_FRAME &&
	                 rule_of_state(&path->state).kind == RULE_CFA;

	walk->written |= callee.clobbered;
	if (callee.moves_sp)
		path->state.registers[REGISTER_SP] = (struct value){ .kind = VALUE_UNKNOWN };
	if (callee.returns_elsewhere)
		walk_note_exit(walk, path, OUTCOME_MAYBE, CALLER_SAVED);
	walk->looks_like_function |= is_ready;
	walk->needs_abi |= is_ready && callee.needs_abi;
	walk->breaks_abi |= !is_ready && callee.needs_abi;
	if (!is_ready && callee.needs_abi && !walk_blame_last_call(walk, path) && !has_frame &&
	    walk_needs_proof(walk))
		walk->status = WALK_FAILED;
	if (!may_run_on(walk, path, end, callee.outcome))
		return false;

	uint16_t marks = bare_code_marks(walk->code, bare_code_skip_padding(walk->code, end));
	bool has_other_ways = marks & (MARK_JUMPED_TO | MARK_AFTER_BREAK | MARK_DERIVED);

	vec_push(&walk->calls, { .address = path->address,
	                         .sp = path->state.registers[REGISTER_SP],
	                         .previous = path->last_call,
	                         .is_proper = is_ready,
	                         .is_suspect = !is_sure && has_other_ways });
	path->last_call = walk->calls.len;
	path->is_after_call = true;
	path->is_doubted |= (!is_sure && !is_ready && !has_frame) ||
	                    (has_other_ways && walk->evidence == EVIDENCE_NEIGHBOUR);
	return walk_afford(walk, 0, sizeof(struct passed_call));
}
