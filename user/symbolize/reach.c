#include "symbolize/reach.h"

#include <string.h>

#include "isa/decode.h"

#define FUNCTION_ALIGNMENT 16
/* How far a loop's condition may go on before it branches back, in instructions. */
#define MAX_CONDITION 64

enum mark {
	MARK_NONE,
	MARK_REACHED,
	MARK_CALLED, /* so another function begins here */
};

struct walk {
	const struct reach_setup *setup;
	instruction_list code;
	uint8_t *marks; /* by instruction */
	VEC(const struct instruction *) pending;
	const struct instruction *claimed_to; /* by claim_cases */
};

static bool has_symbol(const struct walk *walk, uint64_t address)
{
	return sizeless_at(walk->setup->sizeless, address);
}

/* Accepts NULL. */
static void reach(struct walk *walk, const struct instruction *instruction)
{
	if (instruction && walk->marks[instruction - walk->code.at] == MARK_NONE) {
		walk->marks[instruction - walk->code.at] = MARK_REACHED;
		vec_push(&walk->pending, instruction);
	}
}

static bool never_returns(const struct walk *walk, uint64_t callee)
{
	static const char *const names[] = { "abort", "exit",          "_exit",
		                             "_Exit", "__assert_fail", "__stack_chk_fail" };
	const struct sizeless_symbol *symbol = sizeless_at(walk->setup->sizeless, callee);
	const char *name = symtab_lookup(walk->setup->sized, callee, NULL);

	if (!name && symbol)
		name = sizeless_name(walk->setup->sizeless, symbol);

	size_t length = name ? strcspn(name, "@") : 0;

	for (size_t i = 0; length && i < ARRAY_LEN(names); i++)
		if (strlen(names[i]) == length && !memcmp(name, names[i], length))
			return true;
	return false;
}

/* A function may end in a call that does not return. The next one then begins aligned. */
static bool goes_on_after_call(const struct walk *walk, const struct instruction *call,
                               const struct instruction *next)
{
	return !never_returns(walk, call->target) &&
	       (walk->setup->sizeless->has_local_functions ||
	        (next->work != WORK_PADDING && next->address % FUNCTION_ALIGNMENT));
}

/* Whether a jump leads over the body of a loop to its condition, and so is no tail call. */
static bool enters_loop(const struct walk *walk, const struct instruction *jump,
                        const struct instruction *target)
{
	const struct instruction *body = jump + 1, *at = target;

	for (int i = 0; body < target && body->work == WORK_PADDING && i < MAX_CONDITION; i++)
		body++;
	for (int i = 0; at && i < MAX_CONDITION; i++, at = instruction_after(&walk->code, at))
		if (instruction_jumps(at) && at->target > jump->address &&
		    at->target <= body->address && body < target)
			return true;
	return false;
}

static bool stays_inside(const struct walk *walk, const struct instruction *jump,
                         const struct instruction *target)
{
	return jump->transfer == TRANSFER_BRANCH || target <= jump ||
	       (walk->setup->sizeless->has_local_functions && !has_symbol(walk, target->address)) ||
	       enters_loop(walk, jump, target);
}

/* The cases of a computed jump are not known. They lie before the next function's symbol. */
static void claim_cases(struct walk *walk, const struct instruction *jump)
{
	const struct instruction *at = jump + 1, *end = walk->code.at + walk->code.len;

	for (at = at > walk->claimed_to ? at : walk->claimed_to;
	     at < end && !has_symbol(walk, at->address) &&
	     walk->marks[at - walk->code.at] != MARK_CALLED;
	     at++)
		if (at->work != WORK_PADDING)
			reach(walk, at);
	walk->claimed_to = at;
}

static void follow(struct walk *walk, const struct instruction *instruction)
{
	const struct instruction *next = instruction_after(&walk->code, instruction);
	const struct instruction *target = instruction_at(&walk->code, instruction->target);

	if (next &&
	    (instruction->transfer != TRANSFER_CALL || goes_on_after_call(walk, instruction, next)))
		reach(walk, next);
	if (target && instruction_jumps(instruction) && stays_inside(walk, instruction, target))
		reach(walk, target);
	if (instruction->transfer == TRANSFER_JUMP && !instruction->target &&
	    walk->setup->sizeless->has_local_functions)
		claim_cases(walk, instruction);
}

static void mark_callees(struct walk *walk)
{
	vec_each (instruction, &walk->code) {
		const struct instruction *callee = instruction_at(&walk->code, instruction->target);

		/* A call of the next instruction only fetches its own address. */
		if (instruction->transfer == TRANSFER_CALL && callee && callee != walk->code.at &&
		    callee != instruction + 1)
			walk->marks[callee - walk->code.at] = MARK_CALLED;
	}
}

static void list_reached(const struct walk *walk, extent_list *out)
{
	vec_each (instruction, &walk->code) {
		struct symbol_extent *last = out->len ? &out->at[out->len - 1] : NULL;

		if (walk->marks[instruction - walk->code.at] != MARK_REACHED)
			continue;
		if (last && last->start + last->size == instruction->address)
			last->size += instruction->size;
		else
			vec_push(out, { .start = instruction->address, .size = instruction->size });
	}
}

void reach_find(const struct reach_setup *setup, struct symbol_extent range, extent_list *out)
{
	struct walk walk = { .setup = setup };

	out->len = 0;
	decode_code(setup->file, range.start, range.size, &walk.code);

	auto_free uint8_t *marks = must_calloc(walk.code.len, sizeof(*marks));

	walk.marks = marks;
	walk.claimed_to = walk.code.at;
	mark_callees(&walk);
	reach(&walk, instruction_at(&walk.code, range.start));
	while (walk.pending.len)
		follow(&walk, walk.pending.at[--walk.pending.len]);
	list_reached(&walk, out);
	vec_free(&walk.pending);
	vec_free(&walk.code);
}
