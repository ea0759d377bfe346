#include "unwind/flow_walk.h"

#include <string.h>

#include "unwind/state_rules.h"
#include "unwind/system_calls.h"
#include "unwind/table_targets.h"

#define MAX_NESTED_WALKS 32
#define MAX_RESTARTS 32
/* In instructions, of a function that only hands on to one whose address it is given. */
#define MAX_WRAPPER_SIZE 16
#define STACK_ALIGNMENT 16
/* Setting up a walk takes as long as this many instructions. */
#define STEPS_PER_CALLEE 8
/* By the ABI: rax, rdx, rcx, rsi, rdi and r8 to r11; or x0 to x18, and x30. */
#define CALLER_SAVED (IS_ARM64 ? UINT64_C(0x4007ffff) : UINT64_C(0xf37))
#define FIRST_TEMPORARY 9
#define LAST_TEMPORARY 15
#define MARKS_OF_BLOCK (MARKS_OF_ENTRY | MARK_JUMPED_TO | MARK_NEW_THREAD)

/* A call that a path has passed. If the path then makes no sense, one of them did not return. */
struct passed_call {
	uint64_t address;
	struct value sp;
	uint32_t previous; /* as path.last_call */
	bool is_proper;    /* it was made as the ABI says */
	bool is_suspect;   /* it is not known to return, and other ways lead to what follows it */
};

/* A place, and the way by which the walk first came there. */
struct path {
	uint64_t address;
	uint32_t last_call; /* 1 + its index in walk.calls, or 0 */
	bool is_after_call; /* nothing but padding has run since */
	bool is_doubted; /* it may have passed a call that does not return, so it proves nothing */
	struct frame_state state;
};

/* Code that is entered only at its start. It is run again whenever less is known there. */
struct block {
	struct path path; /* begins with the key */
	uint32_t first_row, rows;
	bool is_queued;
};

struct row {
	struct code_byte *instruction;
	uint16_t rule;
	uint8_t size;
	bool is_dispatch;
};

enum walk_status {
	WALK_SOUND,
	WALK_RESTARTS, /* a call has been found not to return */
	WALK_FAILED,
};

struct walk {
	struct bare_code *code;
	uint64_t start;
	enum evidence evidence;
	int depth;
	bool ignores_tables; /* those of unknown length, which may have been read too far */

	TABLE(struct block) blocks;
	VEC(uint32_t) queue;
	VEC(struct path) deferred; /* from calls into blocks, which other ways should reach first */
	VEC(struct passed_call) calls;
	VEC(struct row) rows;
	uint64_t held;

	enum walk_status status;
	struct unwind_rule met;
	bool is_proven, looks_like_function, has_dispatch, has_read_tables, needs_abi, breaks_abi;
	enum outcome outcome;
	uint64_t written; /* a bit for each register */
	uint64_t lost;    /* tracked registers that it does not restore */
};

static struct callee callee_at(struct bare_code *code, uint64_t address, int depth);

static bool needs_proof(const struct walk *walk)
{
	return walk->evidence >= EVIDENCE_TAKEN || walk->code->has_cfi;
}

/* Counts work, and memory for a growing array, which takes up to twice its size. */
static bool afford(struct walk *walk, uint64_t steps, uint64_t bytes)
{
	walk->held += 2 * bytes;
	if (!bare_code_hold(walk->code, 2 * bytes) || !bare_code_spend(walk->code, steps))
		walk->status = WALK_FAILED;
	return walk->status == WALK_SOUND;
}

static void restart_without(struct walk *walk, uint32_t call)
{
	bare_code_mark(walk->code, walk->calls.at[call - 1].address, MARK_NO_RETURN);
	walk->status = WALK_RESTARTS;
}

/*
 * The path leaves its function with this stack pointer, which is not that of the entry. If a call
 * was made at that depth, the path ran on from it into another function. False if no call is found.
 */
static bool blame_call(struct walk *walk, const struct path *path, struct value sp,
                       bool takes_suspects)
{
	uint32_t suspect = 0;

	for (uint32_t at = path->last_call; at && afford(walk, 1, 0);) {
		const struct passed_call *call = &walk->calls.at[at - 1];

		if (values_are_equal(call->sp, sp) && walk->evidence != EVIDENCE_NEIGHBOUR) {
			restart_without(walk, at);
			return true;
		}
		suspect = !suspect && call->is_suspect ? at : suspect;
		at = call->previous;
	}
	if (suspect && takes_suspects && !needs_proof(walk))
		restart_without(walk, suspect);
	return walk->status != WALK_SOUND;
}

/* The path does what only the start of another function would. False if no call can explain it. */
static bool blame_last_call(struct walk *walk, const struct path *path)
{
	uint32_t at = path->last_call;

	/* Calls that need no aligned stack may lie between. */
	while (at && !walk->calls.at[at - 1].is_proper && afford(walk, 1, 0))
		at = walk->calls.at[at - 1].previous;
	if (at && !path->state.is_outermost)
		restart_without(walk, at);
	return walk->status != WALK_SOUND;
}

static void note_exit(struct walk *walk, const struct path *path, enum outcome outcome,
                      uint64_t clobbered)
{
	walk->outcome = outcome > walk->outcome ? outcome : walk->outcome;
	walk->written |= clobbered;
	for (int i = 0; i < TRACKED_COUNT && outcome == OUTCOME_RETURNS; i++)
		if (!values_are_equal(path->state.registers[TRACKED_REGISTER(i)], callers_value(i)))
			walk->lost |= UINT64_C(1) << TRACKED_REGISTER(i);
}

/* The path has come to code that has a rule. False if it must go on, since the rule is not its own.
 */
static bool meet_rule(struct walk *walk, const struct path *path, struct unwind_rule rule,
                      bool is_derived)
{
	enum fit fit = state_fits_rule(&path->state, rule);
	enum fit enough = walk->evidence == EVIDENCE_NEIGHBOUR ? FIT_ALL : FIT_FRAME;
	struct callee callee = callee_at(walk->code, path->address, walk->depth + 1);

	if (fit < FIT_FRAME && path->is_after_call)
		return true;
	if (fit == FIT_CONTRADICTS &&
	    blame_call(walk, path, path->state.registers[REGISTER_SP], false))
		return true;
	note_exit(walk, path, callee.outcome, callee.clobbered);
	walk->needs_abi |= callee.needs_abi && (!is_derived || callee.outcome != OUTCOME_MAYBE);
	walk->is_proven |= fit >= enough && !path->is_doubted;
	if (needs_proof(walk) && fit < enough && (is_derived || fit == FIT_CONTRADICTS)) {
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
		afford(walk, 0, sizeof(*block));
	} else if (depths_differ(&block->path.state, &path->state) &&
	           (path->is_after_call || block->path.is_after_call)) {
		restart_without(walk,
		                path->is_after_call ? path->last_call : block->path.last_call);
		return;
	} else if (!frame_state_join(&block->path.state, &path->state)) {
		return;
	}
	if (!block->is_queued)
		vec_push(&walk->queue, index);
	block->is_queued = true;
}

static void go_to(struct walk *walk, struct path path, uint64_t address)
{
	struct bare_code *code = walk->code;
	const struct code_byte *byte = bare_code_byte(code, address);

	path.address = address;
	if (!afford(walk, 1, 0))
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
			callee_at(code, address, walk->depth + 1);
		if (byte->rule && !(byte->marks & MARK_DERIVED) && needs_proof(walk))
			walk->status = WALK_FAILED; /* in the middle of an instruction */
		if (byte->rule && meet_rule(walk, &path, code->rules.at[byte->rule], true))
			return;
	}
	if (walk->status == WALK_SOUND)
		enter_block(walk, &path);
}

/* `sp` is that from before the instruction. */
static void follow_return(struct walk *walk, const struct path *path, struct value sp,
                          struct value target)
{
	struct value after = path->state.registers[REGISTER_SP];
	bool is_balanced = counts_from_cfa(after) && !after.number;

	if (is_balanced && target.kind == VALUE_RETURN_ADDRESS) {
		note_exit(walk, path, OUTCOME_RETURNS, 0);
		walk->is_proven |= !path->is_doubted;
		if (walk->evidence == EVIDENCE_NEIGHBOUR && walk->lost)
			walk->status = WALK_FAILED;
		return;
	}
	note_exit(walk, path, path->state.is_outermost ? OUTCOME_RETURNS : OUTCOME_MAYBE,
	          CALLER_SAVED);

	bool is_absurd = path->state.is_outermost ? walk->evidence != EVIDENCE_PROCESS_ENTRY
	                                          : counts_from_cfa(after) && after.number;

	if ((is_absurd && !blame_call(walk, path, sp, true)) || (!is_absurd && needs_proof(walk)))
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
		go_to(walk, *path, *target);
	}
}

/* Nothing else saves the link register, or several of its caller's registers. */
static bool has_run_prologue(const struct frame_state *state)
{
	return rule_of_state(state).kind == RULE_CFA &&
	       (IS_ARM64 ? frame_state_count_saved(state, VALUE_RETURN_ADDRESS) > 0
	                 : frame_state_count_saved(state, VALUE_CALLERS) > 1);
}

static void follow_indirect_jump(struct walk *walk, const struct path *path,
                                 const struct effects *effects, struct value target)
{
	enum fit fit = state_fits_rule(&path->state, rule_at_entry());

	if (target.kind == VALUE_ADDRESS) {
		go_to(walk, *path, whole_address(target.number, path->address));
		return;
	}
	if (effects->is_relative) { /* a tail call through the GOT */
		meet_rule(walk, path, rule_at_entry(), false);
		return;
	}
	walk->has_dispatch = true;
	walk->looks_like_function |= has_run_prologue(&path->state);
	walk->rows.at[walk->rows.len - 1].is_dispatch = fit < FIT_FRAME;
	note_exit(walk, path, fit >= FIT_FRAME ? OUTCOME_RETURNS : OUTCOME_MAYBE, CALLER_SAVED);
	if (target.kind == VALUE_ENTRY)
		follow_table(walk, path, target);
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
		note_exit(walk, path, outcome == OUTCOME_RETURNS ? OUTCOME_MAYBE : OUTCOME_NEVER,
		          CALLER_SAVED);
		return false;
	}
	if (outcome == OUTCOME_RETURNS ||
	    !(is_padded || (marks & (MARK_TAKEN | MARK_JUMPED_TO_FROM_AFAR))))
		return true;
	note_exit(walk, path, OUTCOME_MAYBE, CALLER_SAVED);
	return false;
}

/* The state is already that after the call. False if the path ends there. */
static bool follow_call(struct walk *walk, struct path *path, const struct effects *effects,
                        struct callee callee)
{
	uint64_t end = path->address + effects->size;
	bool is_ready = is_ready_to_call(&path->state), is_sure = callee.outcome == OUTCOME_RETURNS;
	/* Without one, running on into the next function would look like a proper return. */
	bool has_frame = state_fits_rule(&path->state, rule_at_entry()) < FIT_FRAME &&
	                 rule_of_state(&path->state).kind == RULE_CFA;

	walk->written |= callee.clobbered;
	walk->looks_like_function |= is_ready;
	walk->needs_abi |= is_ready && callee.needs_abi;
	walk->breaks_abi |= !is_ready && callee.needs_abi;
	if (!is_ready && callee.needs_abi && !blame_last_call(walk, path) && !has_frame &&
	    needs_proof(walk))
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
	return afford(walk, 0, sizeof(struct passed_call));
}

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

/* Whether a rule needs a register of these, which the sampler does not follow through a callee. */
static bool needs_any(struct unwind_rule rule, uint64_t registers)
{
	return rule.kind == RULE_CFA &&
	       (registers >> rule.cfa_register & 1 ||
	        ((rule.flags & RULE_RETURN_IN_REGISTER) && registers >> rule.return_at & 1));
}

/* `clobbered` is for the callee, if the instruction is a call. */
static void add_row(struct walk *walk, struct run *run, const struct effects *effects,
                    uint64_t clobbered)
{
	bool is_call = effects->transfer == TRANSFER_CALL;
	struct unwind_rule rule = run->is_rule_current && !is_call && !effects->is_system_call
	                                  ? run->rule
	                                  : rule_of_state(&run->path.state);

	if (is_call && needs_any(rule, CALLER_SAVED) &&
	    !needs_any(rule, clobbered | ~(CALLER_SAVED | UINT64_C(1) << REGISTER_SP |
	                                   UINT64_C(1) << REGISTER_FP)))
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
			blame_last_call(walk, &run->path);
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
	go_to(walk, taken, effects->target);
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
		callee = callee_at(walk->code,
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
		return follow_call(walk, path, effects, callee);
	if (effects->transfer == TRANSFER_BRANCH)
		follow_branch(walk, run, effects);
	else if (effects->transfer == TRANSFER_RETURN || target.kind == VALUE_RETURN_ADDRESS)
		follow_return(walk, path, sp, target);
	else if (effects->transfer == TRANSFER_JUMP && effects->target)
		go_to(walk, *path, effects->target);
	else if (effects->transfer == TRANSFER_JUMP)
		follow_indirect_jump(walk, path, effects, target);
	return goes_on && effects->transfer <= TRANSFER_BRANCH;
}

static bool ends_run(const struct run *run, bool began_with_rule)
{
	if (run->path.address >= run->region->end)
		return true;

	const struct code_byte *byte = &run->region->bytes[run->path.address - run->region->start];

	return (byte->marks & MARKS_OF_BLOCK) || (byte->rule && !began_with_rule);
}

static void run_block(struct walk *walk, uint32_t index)
{
	struct run run = { .path = walk->blocks.at[index].path };
	bool began_with_rule = bare_code_byte(walk->code, run.path.address)->rule;
	uint32_t first_row = walk->rows.len;
	struct effects effects;

	run.region = bare_code_region(walk->code, run.path.address);
	walk->blocks.at[index].is_queued = false;
	while (afford(walk, 1, sizeof(struct row))) {
		if (!bare_code_decode(walk->code, run.region, run.path.address, &effects)) {
			note_exit(walk, &run.path, OUTCOME_MAYBE, CALLER_SAVED);
			if (needs_proof(walk) && !run.path.is_after_call)
				walk->status = WALK_FAILED;
			break;
		}
		if (!run_instruction(walk, &run, &effects))
			break;
		run.path.address += effects.size;
		if (!ends_run(&run, began_with_rule))
			continue;
		if (!run.path.is_after_call)
			go_to(walk, run.path, run.path.address);
		else if (afford(walk, 0, sizeof(run.path)))
			vec_push(&walk->deferred, run.path);
		break;
	}
	walk->blocks.at[index].first_row = first_row;
	walk->blocks.at[index].rows = walk->rows.len - first_row;
}

static void clear_walk(struct walk *walk)
{
	table_free(&walk->blocks);
	vec_free(&walk->queue);
	vec_free(&walk->deferred);
	vec_free(&walk->calls);
	vec_free(&walk->rows);
	walk->code->held -= walk->held;
	*walk = (struct walk){ .code = walk->code,
		               .start = walk->start,
		               .evidence = walk->evidence,
		               .depth = walk->depth,
		               .ignores_tables = walk->ignores_tables };
}

static void explore(struct walk *walk, const struct frame_state *state)
{
	size_t queued = 0, deferred = 0;

	table_init(&walk->blocks, path.last_call);
	go_to(walk, (struct path){ .state = *state }, walk->start);
	while (walk->status == WALK_SOUND) {
		if (queued < walk->queue.len) {
			run_block(walk, walk->queue.at[queued++]);
		} else if (deferred < walk->deferred.len) {
			go_to(walk, walk->deferred.at[deferred],
			      walk->deferred.at[deferred].address);
			deferred++;
		} else {
			return;
		}
	}
}

static bool is_accepted(const struct walk *walk)
{
	if (walk->status != WALK_SOUND)
		return false;
	/* Where it may go on into code that others enter too, the CFI is the better bet. */
	if (walk->code->has_cfi)
		return walk->is_proven && !walk->has_dispatch;
	/* Linkers give a library an entry point, though it is never entered there. */
	if (walk->evidence == EVIDENCE_PROCESS_ENTRY)
		return walk->outcome != OUTCOME_RETURNS ||
		       walk->code->file->header.e_type == ET_EXEC;
	if (walk->evidence == EVIDENCE_APART)
		return walk->outcome == OUTCOME_RETURNS && walk->rows.len <= MAX_WRAPPER_SIZE;
	return !needs_proof(walk) || walk->is_proven ||
	       (walk->evidence != EVIDENCE_NEIGHBOUR && walk->looks_like_function &&
	        !walk->breaks_abi);
}

static void give_rules(struct walk *walk, bool are_sound)
{
	uint16_t unknown =
		bare_code_intern(walk->code, (struct unwind_rule){ .kind = RULE_UNKNOWN });

	vec_each (block, &walk->blocks) {
		for (uint32_t i = 0; i < block->rows; i++) {
			const struct row *row = &walk->rows.at[block->first_row + i];

			bare_code_set_rule(walk->code, row->instruction, row->size,
			                   are_sound ? row->rule : unknown);
			row->instruction->marks |= row->is_dispatch ? MARK_DISPATCH : 0;
		}
	}
}

/* The caller must clear the walk. */
static bool run_walk(struct walk *walk, const struct frame_state *state)
{
	for (int restarts = 0;; restarts++) {
		explore(walk, state);
		if (walk->status == WALK_SOUND || restarts == MAX_RESTARTS ||
		    (walk->status == WALK_FAILED && !walk->has_read_tables))
			break;
		walk->ignores_tables |= walk->status == WALK_FAILED;
		clear_walk(walk);
	}

	bool is_sound = is_accepted(walk);

	/* What a call surely leads to must not be claimed on weaker evidence. */
	if (is_sound || (walk->evidence == EVIDENCE_CALLED && !walk->code->has_cfi))
		give_rules(walk, is_sound);
	return is_sound;
}

/* Walks the function first, if it is one that is called. While that lasts, the ABI is assumed. */
static struct callee callee_at(struct bare_code *code, uint64_t address, int depth)
{
	struct callee callee = { .address = address,
		                 .clobbered = CALLER_SAVED,
		                 .outcome = OUTCOME_MAYBE,
		                 .needs_abi = true };
	uint32_t index = table_find(&code->callees, callee);

	if (index != NOT_FOUND)
		return code->callees.at[index];
	if (!(bare_code_marks(code, address) & MARK_CALLED) || depth > MAX_NESTED_WALKS ||
	    !bare_code_spend(code, STEPS_PER_CALLEE) || !bare_code_hold(code, 2 * sizeof(callee)))
		return callee;

	struct walk walk = {
		.code = code, .start = address, .evidence = EVIDENCE_CALLED, .depth = depth
	};
	struct frame_state entry;

	index = table_intern(&code->callees, callee);
	state_of_rule(rule_at_entry(), &entry);
	if (run_walk(&walk, &entry)) {
		callee.outcome = walk.outcome;
		callee.needs_abi = walk.needs_abi;
		callee.clobbered = (walk.written & CALLER_SAVED) | walk.lost |
		                   (IS_ARM64 ? UINT64_C(1) << REGISTER_LINK : 0);
	}
	clear_walk(&walk);
	return code->callees.at[index] = callee;
}

void flow_walk_callee(struct bare_code *code, uint64_t address)
{
	callee_at(code, address, 0);
}

bool flow_walk_from(struct bare_code *code, uint64_t address, const struct frame_state *state,
                    enum evidence evidence, struct unwind_rule *met)
{
	struct walk walk = { .code = code, .start = address, .evidence = evidence };
	bool is_sound = run_walk(&walk, state);

	*met = walk.met;
	clear_walk(&walk);
	return is_sound;
}
