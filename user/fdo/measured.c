/* Executions from branch records: an instruction ran once for each range that covers it. */
#include "fdo/executions.h"
#include "isa/decode.h"

/* Where an instruction's count differs from that of the one before it. */
struct change {
	int64_t running, passing; /* ranges that cover it; those that also go on past it */
};

static bool leaves_for_certain(const struct instruction *instruction)
{
	return instruction->transfer == TRANSFER_JUMP || instruction->transfer == TRANSFER_CALL ||
	       instruction->transfer == TRANSFER_RETURN;
}

/*
 * A range cannot run through an instruction that always transfers control. If one does, a branch
 * record was lost.
 */
static bool is_possible(const struct instruction *first, const struct instruction *last)
{
	while (first && first < last && !leaves_for_certain(first))
		first++;
	return first && first == last;
}

/* Takes the ranges that begin in one function, and gives the next. */
static const struct transfer *add_function(struct executions *out, const instruction_list *code,
                                           const struct transfer *range, const struct transfer *end,
                                           uint64_t limit)
{
	auto_free struct change *changes = must_calloc(code->len + 1, sizeof(*changes));
	struct change level = { 0 };

	for (; range < end && range->from < limit; range++) {
		const struct instruction *first = instruction_at(code, range->from),
					 *last = instruction_at(code, range->to);

		if (!last || !is_possible(first, last))
			continue;
		changes[first - code->at].running += (int64_t)range->count;
		changes[first - code->at].passing += (int64_t)range->count;
		changes[last - code->at].passing -= (int64_t)range->count;
		changes[last - code->at + 1].running -= (int64_t)range->count;
	}
	vec_each (instruction, code) {
		level.running += changes[instruction - code->at].running;
		level.passing += changes[instruction - code->at].passing;
		if (level.running)
			vec_push(&out->instructions,
			         { .address = instruction->address, .count = level.running });
		if (level.passing && instruction->transfer == TRANSFER_BRANCH)
			vec_push(&out->branches, { .from = instruction->address,
			                           .to = instruction->address + instruction->size,
			                           .count = level.passing });
	}
	return range;
}

static bool is_return(struct elf_file *file, uint64_t address)
{
	auto_vec instruction_list code = { 0 };

	decode_code(file, address, 16, &code);
	return code.len && code.at[0].transfer == TRANSFER_RETURN;
}

static void add_branch(struct executions *out, const struct transfer *branch, struct elf_file *file,
                       const struct symtab *symbols)
{
	struct symbol_extent target = { 0 };
	const char *name = symtab_lookup(symbols, branch->to, &target);

	if (name && target.start == branch->to && !is_function_part(name)) {
		vec_push(&out->entries, { .address = branch->to, .count = branch->count });
		if (branch->from)
			vec_push(&out->calls, *branch);
	} else if (name && branch->from - target.start < target.size &&
	           !is_return(file, branch->from)) {
		vec_push(&out->branches, *branch);
	}
}

void executions_measure(struct executions *out, const struct observed *observed,
                        struct elf_file *file, const struct symtab *symbols)
{
	const struct transfer *range = observed->ranges.at, *end = range + observed->ranges.len;
	auto_vec instruction_list code = { 0 };
	struct symbol_extent function;

	out->method = COUNTS_MEASURED;
	while (range < end) {
		if (!symtab_lookup(symbols, range->from, &function)) {
			range++;
			continue;
		}
		decode_code(file, function.start, function.size, &code);
		range = add_function(out, &code, range, end, function.start + function.size);
	}
	vec_each (branch, &observed->branches)
		add_branch(out, branch, file, symbols);
}
