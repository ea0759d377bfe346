/* How a walk follows jumps and returns, and what it learns where they lead. */
#include "unwind/state_rules.h"
#include "unwind/table_targets.h"
#include "unwind/walk.h"

void walk_note_exit(struct walk *walk, const struct path *path, enum outcome outcome,
                    uint64_t clobbered)
{
	walk->outcome = outcome > walk->outcome ? outcome : walk->outcome;
	walk->written |= clobbered;
	for (int i = 0; i < TRACKED_COUNT && outcome == OUTCOME_RETURNS; i++)
		if (!values_are_equal(path->state.registers[TRACKED_REGISTER(i)], callers_value(i)))
			walk->lost |= UINT64_C(1) << TRACKED_REGISTER(i);
}

/* The path has come to code that has a rule. False if it goes on, since its own differs. */
static bool meet_rule(struct walk *walk, const struct path *path, struct unwind_rule rule,
                      bool is_derived)
{
	enum fit fit = state_fits_rule(&path->state, rule);
	enum fit enough = walk->evidence == EVIDENCE_NEIGHBOUR ? FIT_ALL : FIT_FRAME;
	struct callee callee = walk_callee_at(walk->code, path->address, walk->depth + 1);

	if (fit < FIT_FRAME && path->is_after_call)
		return true;
	if (fit == FIT_CONTRADICTS &&
	    walk_blame_call(walk, path, path->state.registers[REGISTER_SP], false))
		return true;
	walk_note_exit(walk, path, callee.outcome, callee.clobbered);
	walk->needs_abi |= callee.needs_abi && (!is_derived || callee.outcome != OUTCOME_MAYBE);
	walk->is_proven |= fit >= enough && !path->is_doubted;
	if (walk_needs_proof(walk) && fit < enough && (is_derived || fit == FIT_CONTRADICTS)) {
		walk->met = rule;
		walk->status = WALK_FAILED;
		return true;
	}
	return fit == FIT_ALL || !is_derived;
}

static bool depths_differ(const struct frame_state *one, const struct frame_state *other)
{
	struct value sp = one->registers[REGISTER_SP], other_sp = other->registers[REGISTER_SP];

	return counts_from_cfa(sp) && counts_from_cfa(other_sp) && sp.number != other_sp.number;
}

static void enter_block(struct walk *walk, const struct path *path)
{
	uint32_t known = walk->blocks.len, index = table_intern(&walk->blocks, { .path = *path });
	struct block *block = &walk->blocks.at[index];

	if (index == known) {
		frame_state_simplify(&block->path.state);
		walk_afford(walk, 0, sizeof(*block));
	} else if (depths_differ(&block->path.state, &path->state) &&
	           (path->is_after_call || block->path.is_after_call)) {
		walk_restart_without(walk,
		                     path->is_after_call ? path->last_call : block->path.last_call);
		return;
	} else if (!frame_state_join(&block->path.state, &path->state)) {
		return;
	}
	if (!block->is_queued)
		vec_push(&walk->queue, index);
	block->is_queued = true;
}

void walk_go_to(struct walk *walk, struct path path, uint64_t address)
{
	struct bare_code *code = walk->code;
	const struct code_byte *byte = bare_code_byte(code, address);

	path.address = address;
	if (!walk_afford(walk, 1, 0))
		return;
	if (!byte) {
		meet_rule(walk, &path, unwind_builder_rule_at(code->builder, address), false);
		return;
	}
	if (byte->marks & MARK_NEW_THREAD)
		path.state = (struct frame_state){ .is_outermost = true };
	if (address != walk->start) {
		if (path.state.is_outermost && (byte->marks & MARKS_OF_ENTRY))
			return;
		if (byte->marks & MARK_CALLED)
			walk_callee_at(code, address, walk->depth + 1);
		if (byte->rule && !(byte->marks & MARK_DERIVED) && walk_needs_proof(walk))
			walk->status = WALK_FAILED; /* in the middle of an instruction */
		if (byte->rule && meet_rule(walk, &path, code->rules.at[byte->rule], true))
			return;
	}
	if (walk->status == WALK_SOUND)
		enter_block(walk, &path);
}

void walk_follow_return(struct walk *walk, const struct path *path, struct value sp,
                        struct value target)
{
	struct value after = path->state.registers[REGISTER_SP];
	bool is_balanced = counts_from_cfa(after) && !after.number;

	if (is_balanced && target.kind == VALUE_RETURN_ADDRESS) {
		walk_note_exit(walk, path, OUTCOME_RETURNS, 0);
		walk->is_proven |= !path->is_doubted;
		if (walk->evidence == EVIDENCE_NEIGHBOUR && walk->lost)
			walk->status = WALK_FAILED;
		return;
	}
	walk->returns_elsewhere = true;
	walk->moves_sp |= target.kind == VALUE_RETURN_ADDRESS && !path->last_call;
	walk_note_exit(walk, path, path->state.is_outermost ? OUTCOME_RETURNS : OUTCOME_MAYBE,
	               CALLER_SAVED);

	bool is_absurd = path->state.is_outermost ? walk->evidence != EVIDENCE_PROCESS_ENTRY
	                                          : counts_from_cfa(after) && after.number;

	if ((is_absurd && !walk_blame_call(walk, path, sp, true)) ||
	    (!is_absurd && walk_needs_proof(walk)))
		walk->status = WALK_FAILED;
}

static void follow_table(struct walk *walk, const struct path *path, struct value entry)
{
	auto_vec address_list targets = { 0 };

	if (walk->ignores_tables && !entry.length)
		return;
	table_targets_list(walk->code, path->address, entry, &targets);
	walk->has_read_tables |= targets.len && !entry.length;
	vec_each (target, &targets) {
		bare_code_mark(walk->code, *target, MARK_JUMPED_TO);
		walk_go_to(walk, *path, *target);
	}
}

/* Nothing else saves the link register, or several of its caller's registers. */
static bool has_run_prologue(const struct frame_state *state)
{
	return rule_of_state(state).kind == RULE_CFA &&
	       (IS_ARM64 ? frame_state_count_saved(state, VALUE_RETURN_ADDRESS) > 0
	                 : frame_state_count_saved(state, VALUE_CALLERS) > 1);
}

void walk_follow_indirect_jump(struct walk *walk, const struct path *path,
                               const struct effects *effects, struct value target)
{
	enum fit fit = state_fits_rule(&path->state, rule_at_entry());
	struct value sp = path->state.registers[REGISTER_SP];

	if (target.kind == VALUE_ADDRESS) {
		walk_go_to(walk, *path, whole_address(target.number, path->address));
		return;
	}
	if (effects->is_relative) { /* a tail call through the GOT */
		meet_rule(walk, path, rule_at_entry(), false);
		return;
	}
	/* It takes off more than it has put on the stack, as a loader's resolver does. */
	if (counts_from_cfa(sp) && (int32_t)sp.number > 0 && walk_needs_proof(walk))
		walk->status = WALK_FAILED;
	walk->has_dispatch = true;
	walk->looks_like_function |= has_run_prologue(&path->state);
	walk->rows.at[walk->rows.len - 1].is_dispatch = fit < FIT_FRAME;
	walk_note_exit(walk, path, fit >= FIT_FRAME ? OUTCOME_RETURNS : OUTCOME_MAYBE,
	               CALLER_SAVED);
	if (target.kind == VALUE_ENTRY)
		follow_table(walk, path, target);
}
