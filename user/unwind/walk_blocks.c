/* How a walk runs the instructions of one block, and gives each a row. */
#include <string.h>

#include "unwind/state_rules.h"
#include "unwind/system_calls.h"
#include "unwind/walk.h"

/* arm64's x9 to x15 */
#define FIRST_TEMPORARY 9
#define LAST_TEMPORARY 15
#define MARKS_OF_BLOCK (MARKS_OF_ENTRY | MARK_JUMPED_TO | MARK_NEW_THREAD)

/* What a run through a block remembers from one instruction to the next. */
struct run {
	struct path path;
	const struct code_region *region;
	struct operation comparison; /* that set the flags, if has_comparison */
	bool has_comparison;
	bool has_spent_link;     /* the link register is as a call left it */
	struct unwind_rule rule; /* of the last row */
	uint16_t rule_index;
	bool is_rule_current; /* the state has not changed since */
};

/* Whether a rule needs one of these registers. */
static bool needs_any(struct unwind_rule rule, uint64_t registers)
{
	return rule.kind == RULE_CFA &&
	       (registers >> rule.cfa_register & 1 ||
	        ((rule.flags & RULE_RETURN_IN_REGISTER) && registers >> rule.return_at & 1));
}

/* The sampler follows no caller-saved register through a callee, unless it is told that it may. */
static bool relies_on_survivor(struct unwind_rule rule, uint64_t clobbered)
{
	uint64_t at_hand = (CALLER_SAVED & ~clobbered) | UINT64_C(1) << REGISTER_SP |
	                   UINT64_C(1) << REGISTER_FP;

	return needs_any(rule, CALLER_SAVED) && !needs_any(rule, ~at_hand);
}

/* `clobbered` is for the callee, if the instruction is a call. */
static void add_row(struct walk *walk, struct run *run, const struct effects *effects,
                    uint64_t clobbered)
{
	bool is_call = effects->transfer == TRANSFER_CALL;
	struct unwind_rule rule = run->is_rule_current && !is_call && !effects->is_system_call
	                                  ? run->rule
	                                  : rule_of_state(&run->path.state);

	if (is_call && relies_on_survivor(rule, clobbered))
		rule.flags |= RULE_REGISTER_SURVIVES;
	run->is_rule_current = !effects->count && !effects->clobbered && !effects->transfer;

	if (!run->rule_index || memcmp(&rule, &run->rule, sizeof(rule)) != 0)
		run->rule_index = bare_code_intern(walk->code, run->rule = rule);
	vec_push(&walk->rows,
	         { .instruction = &run->region->bytes[run->path.address - run->region->start],
	           .rule = run->rule_index,
	           .size = effects->size });
}

static void track_comparison(struct run *run, const struct effects *effects, uint64_t written)
{
	const struct operation *kept = &run->comparison;

	if (effects->count && effects->operations[0].kind == OPERATION_COMPARE) {
		run->comparison = effects->operations[0];
		run->has_comparison = effects->transfer != TRANSFER_BRANCH;
	} else if (run->has_comparison) {
		run->has_comparison = !effects->sets_flags && effects->transfer != TRANSFER_CALL &&
		                      !(written >> kept->base & 1) &&
		                      (kept->index == NO_REGISTER || !(written >> kept->index & 1));
	}
}

/* Only a prologue saves the link register, and there no call has overwritten it. */
static void track_link(struct walk *walk, struct run *run, const struct effects *effects,
                       uint64_t written)
{
	for (int i = 0; i < effects->count && run->has_spent_link; i++)
		if (effects->operations[i].kind == OPERATION_STORE &&
		    effects->operations[i].subject == REGISTER_LINK)
			walk_blame_last_call(walk, &run->path);
	if (effects->transfer == TRANSFER_CALL || written >> REGISTER_LINK & 1)
		run->has_spent_link = effects->transfer == TRANSFER_CALL;
}

static void follow_branch(struct walk *walk, struct run *run, const struct effects *effects)
{
	struct path taken = run->path;

	if (run->has_comparison) {
		frame_state_assume(&taken.state, &run->comparison, effects->condition, true);
		frame_state_assume(&run->path.state, &run->comparison, effects->condition, false);
	}
	walk_go_to(walk, taken, effects->target);
}

static bool follow_system_call(struct walk *walk, const struct run *run)
{
	uint64_t address = run->path.address, size;

	if (system_call_starts_thread(&run->path.state))
		bare_code_mark(
			walk->code,
			system_call_child(code_region_from(run->region, address), address, &size),
			MARK_NEW_THREAD);
	return !system_call_never_returns(&run->path.state);
}

/*
 * arm64 assembly moves its return address to a temporary register that it knows its callees to
 * leave alone. Gives a bit for that register, if no other place has the address.
 */
static uint64_t link_keeper(const struct frame_state *state)
{
	if (!IS_ARM64 || frame_state_count_saved(state, VALUE_RETURN_ADDRESS))
		return 0;
	for (int i = FIRST_TEMPORARY; i <= LAST_TEMPORARY && i < REGISTER_COUNT; i++)
		if (state->registers[i].kind == VALUE_RETURN_ADDRESS)
			return UINT64_C(1) << i;
	return 0;
}

/* False if the path does not go on to the next instruction. */
static bool run_instruction(struct walk *walk, struct run *run, const struct effects *effects)
{
	struct path *path = &run->path;
	struct value sp = path->state.registers[REGISTER_SP];
	bool goes_on = !effects->is_system_call || follow_system_call(walk, run);
	struct callee callee = { 0 };

	/* The rule of a call must hold while it is under way. */
	if (effects->transfer == TRANSFER_CALL) {
		callee = walk_callee_at(walk->code,
		                        effects->is_relative ? effects->reference : effects->target,
		                        walk->depth + 1);
		frame_state_call(&path->state, callee.clobbered & ~link_keeper(&path->state));
	} else if (effects->is_system_call) {
		frame_state_call(&path->state, effects->clobbered);
	}
	add_row(walk, run, effects, callee.clobbered);

	uint64_t written = frame_state_run(&path->state, effects, path->address);
	struct value target = { .kind = VALUE_UNKNOWN };

	walk->written |= written;
	track_comparison(run, effects, written);
	if (IS_ARM64)
		track_link(walk, run, effects, written);
	path->is_after_call &= effects->is_padding;
	if (effects->through != NO_REGISTER)
		target = path->state.registers[effects->through];
	if (effects->transfer == TRANSFER_CALL)
		return walk_follow_call(walk, path, effects, callee);
	if (effects->transfer == TRANSFER_BRANCH)
		follow_branch(walk, run, effects);
	else if (effects->transfer == TRANSFER_RETURN || target.kind == VALUE_RETURN_ADDRESS)
		walk_follow_return(walk, path, sp, target);
	else if (effects->transfer == TRANSFER_JUMP && effects->target)
		walk_go_to(walk, *path, effects->target);
	else if (effects->transfer == TRANSFER_JUMP)
		walk_follow_indirect_jump(walk, path, effects, target);
	return goes_on && effects->transfer <= TRANSFER_BRANCH;
}

static bool ends_run(const struct run *run, bool began_with_rule)
{
	if (run->path.address >= run->region->end)
		return true;

	const struct code_byte *byte = &run->region->bytes[run->path.address - run->region->start];

	return (byte->marks & MARKS_OF_BLOCK) || (byte->rule && !began_with_rule);
}

void walk_run_block(struct walk *walk, uint32_t index)
{
	struct run run = { .path = walk->blocks.at[index].path };
	bool began_with_rule = bare_code_byte(walk->code, run.path.address)->rule;
	uint32_t first_row = walk->rows.len;
	struct effects effects;

	run.region = bare_code_region(walk->code, run.path.address);
	walk->blocks.at[index].is_queued = false;
	while (walk_afford(walk, 1, sizeof(struct row))) {
		if (!bare_code_decode(walk->code, run.region, run.path.address, &effects)) {
			walk_note_exit(walk, &run.path, OUTCOME_MAYBE, CALLER_SAVED);
			if (walk_needs_proof(walk) && !run.path.is_after_call)
				walk->status = WALK_FAILED;
			break;
		}
		if (!run_instruction(walk, &run, &effects))
			break;
		run.path.address += effects.size;
		if (!ends_run(&run, began_with_rule))
			continue;
		if (!run.path.is_after_call)
			walk_go_to(walk, run.path, run.path.address);
		else if (walk_afford(walk, 0, sizeof(run.path)))
			vec_push(&walk->deferred, run.path);
		break;
	}
	walk->blocks.at[index].first_row = first_row;
	walk->blocks.at[index].rows = walk->rows.len - first_row;
}
