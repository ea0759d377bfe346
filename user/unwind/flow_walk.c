#include "unwind/flow_walk.h"

#include "unwind/state_rules.h"
#include "unwind/walk.h"

#define MAX_NESTED_WALKS 32
#define MAX_RESTARTS 32
/* In instructions, of a function that only hands on to one whose address it is given. */
#define MAX_WRAPPER_SIZE 16
/* Setting up a walk takes as long as this many instructions. */
#define STEPS_PER_CALLEE 8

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
	walk_go_to(walk, (struct path){ .state = *state }, walk->start);
	while (walk->status == WALK_SOUND) {
		if (queued < walk->queue.len) {
			walk_run_block(walk, walk->queue.at[queued++]);
		} else if (deferred < walk->deferred.len) {
			walk_go_to(walk, walk->deferred.at[deferred],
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
	/* One that returns is a function of a library. */
	if (walk->evidence == EVIDENCE_PROCESS_ENTRY)
		return walk->outcome != OUTCOME_RETURNS ||
		       walk->code->file->header.e_type == ET_EXEC;
	if (walk->evidence == EVIDENCE_APART)
		return walk->outcome == OUTCOME_RETURNS && walk->rows.len <= MAX_WRAPPER_SIZE;
	return !walk_needs_proof(walk) || walk->is_proven ||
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

struct callee walk_callee_at(struct bare_code *code, uint64_t address, int depth)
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
		callee.returns_elsewhere = walk.returns_elsewhere;
		callee.clobbered = (walk.written & CALLER_SAVED) | walk.lost |
		                   (IS_ARM64 ? UINT64_C(1) << REGISTER_LINK : 0);
	}
	callee.moves_sp = walk.moves_sp;
	clear_walk(&walk);
	return code->callees.at[index] = callee;
}

void flow_walk_callee(struct bare_code *code, uint64_t address)
{
	walk_callee_at(code, address, 0);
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
