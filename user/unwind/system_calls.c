#include "unwind/system_calls.h"

#include <string.h>

enum {
	REGISTER_NUMBER = IS_ARM64 ? 8 : 0,
	REGISTER_RESULT = 0,
	REGISTER_NEW_STACK = IS_ARM64 ? 1 : 4, /* the second argument */
};

enum {
	NUMBER_SIGRETURN = IS_ARM64 ? 139 : 15,
	NUMBER_EXIT = IS_ARM64 ? 93 : 60,
	NUMBER_EXIT_GROUP = IS_ARM64 ? 94 : 231,
	NUMBER_CLONE = IS_ARM64 ? 220 : 56,
	NUMBER_CLONE3 = 435,
};

#define SYSTEM_CALL (IS_ARM64 ? "\x01\x00\x00\xd4" : "\x0f\x05")
#define SYSTEM_CALL_SIZE (IS_ARM64 ? 4 : 2)
/* Between a clone and the branch on its result. */
#define MAX_SHARED_INSTRUCTIONS 4
/* From a clone to the code of its child. */
#define MAX_CHILD_DISTANCE 64
#define MAX_THREAD_STARTS 256

static bool holds(const struct frame_state *state, int holder, uint32_t number)
{
	return state->registers[holder].kind == VALUE_NUMBER &&
	       state->registers[holder].number == number;
}

bool system_call_never_returns(const struct frame_state *state)
{
	return holds(state, REGISTER_NUMBER, NUMBER_EXIT) ||
	       holds(state, REGISTER_NUMBER, NUMBER_EXIT_GROUP) ||
	       holds(state, REGISTER_NUMBER, NUMBER_SIGRETURN);
}

/* Without a new stack it is a fork, whose child has the callers of its parent. */
bool system_call_starts_thread(const struct frame_state *state)
{
	return holds(state, REGISTER_NUMBER, NUMBER_CLONE3) ||
	       (holds(state, REGISTER_NUMBER, NUMBER_CLONE) &&
	        !holds(state, REGISTER_NEW_STACK, 0));
}

static bool tests_result(const struct effects *effects)
{
	const struct operation *first = &effects->operations[0];

	return effects->count == 1 && first->kind == OPERATION_COMPARE &&
	       first->base == REGISTER_RESULT && first->index == NO_REGISTER && !first->offset;
}

uint64_t system_call_child(struct cursor code, uint64_t address, uint64_t *size)
{
	bool is_tested = false;
	struct effects next;

	*size = SYSTEM_CALL_SIZE;
	for (int i = 0; i < MAX_SHARED_INSTRUCTIONS; i++) {
		if (!effects_of(cursor_from(code, *size), address + *size, false, &next) ||
		    (!tests_result(&next) && next.transfer != TRANSFER_BRANCH))
			return 0;
		*size += next.size;
		is_tested |= tests_result(&next);
		if (is_tested && next.condition == CONDITION_EQUAL)
			return next.target;
		if (is_tested && next.condition == CONDITION_NOT_EQUAL)
			return address + *size;
	}
	return 0;
}

/* The next system call in `code` from the offset *at on, by its bytes alone. */
static bool find_system_call(struct cursor code, size_t *at)
{
	struct cursor rest = cursor_from(code, *at);
	const uint8_t *found =
		rest.left ? memmem(rest.at, rest.left, SYSTEM_CALL, SYSTEM_CALL_SIZE) : NULL;

	if (found)
		*at = found - code.at;
	return found;
}

/* Where the instruction before this offset begins, or else the offset itself. */
static size_t previous_instruction(const struct code_region *region, size_t at)
{
	for (size_t size = 1; size <= MAX_INSTRUCTION_SIZE && size <= at; size++)
		if (region->bytes[at - size].marks & MARK_INSTRUCTION)
			return at - size;
	return at;
}

static bool decode_at(const struct code_region *region, size_t at, struct effects *out)
{
	return effects_of(code_region_from(region, region->start + at), region->start + at, false,
	                  out);
}

static void add_trampoline(struct bare_code *code, const struct code_region *region, size_t call)
{
	size_t start = previous_instruction(region, call);
	struct frame_state state = { .is_outermost = false };
	struct effects effects;

	if (!decode_at(region, start, &effects))
		return;
	frame_state_run(&state, &effects, region->start + start);
	if (!holds(&state, REGISTER_NUMBER, NUMBER_SIGRETURN))
		return;

	uint16_t rule = bare_code_intern(code, (struct unwind_rule){ .kind = RULE_SIGNAL });

	region->bytes[start].marks |= MARK_NAMED;
	bare_code_set_rule(code, &region->bytes[start], call + SYSTEM_CALL_SIZE - start, rule);
	/*
	 * A caller's rule is that of the byte before its return address. If the byte belongs to a
	 * function, it ends up without a rule, and the sampler knows the trampoline by its code.
	 */
	if (start)
		region->bytes[start - 1].rule = rule;
}

void system_calls_add_trampolines(struct bare_code *code)
{
	vec_each (region, &code->regions)
		for (size_t at = 0; find_system_call(code_region_from(region, region->start), &at);
		     at++)
			if (region->bytes[at].marks & MARK_INSTRUCTION)
				add_trampoline(code, region, at);
}

static void amend_clone(struct elf_file *file, struct unwind_builder *builder, uint64_t child)
{
	uint64_t start = child - MAX_CHILD_DISTANCE, size;
	struct cursor code = elf_file_at(file, start, MAX_CHILD_DISTANCE);

	for (size_t at = 0; find_system_call(code, &at); at++) {
		struct unwind_rule rule = unwind_builder_rule_at(builder, start + at);

		if (rule.kind == RULE_CFA &&
		    system_call_child(cursor_from(code, at), start + at, &size) == child) {
			rule.kind = RULE_CLONE;
			unwind_builder_amend(builder, start + at, size, rule);
		}
	}
	elf_file_drop_copies(file);
}

void system_calls_amend_clones(struct elf_file *file, struct unwind_builder *builder)
{
	auto_vec address_list starts = { 0 };

	unwind_builder_list_outermost(builder, &starts);
	for (size_t i = 0; i < starts.len && i < MAX_THREAD_STARTS; i++)
		amend_clone(file, builder, starts.at[i]);
}
