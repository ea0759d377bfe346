#include "fdo/range_tally.h"

/* Until it is finished, `running` and `passing` hold the change from the instruction before. */
struct range_tally *range_tally_new(const struct routine *routine)
{
	return must_calloc(routine->code.len + 1, sizeof(struct range_tally));
}

/*
 * A range cannot run through an instruction that always transfers control. If one does, a branch
 * record was lost.
 */
static bool is_possible(const instruction_list *code, const struct instruction *first,
                        const struct instruction *last)
{
	while (first && first < last && (first->transfer != TRANSFER_CALL || first->is_patched))
		first = instruction_after(code, first);
	return first && first == last;
}

/* In code that the kernel has patched, a range can begin or end inside one of our instructions. */
static const struct instruction *instruction_for(const instruction_list *code, uint64_t address,
                                                 bool is_start)
{
	const struct instruction *found = vec_floor(code, address);

	if (!found || found->address == address)
		return found;
	if (!found->is_patched || address - found->address >= found->size)
		return NULL;
	/* What brought it there, such as a shorter call, is counted by the range before. */
	return is_start ? instruction_after(code, found) : found;
}

void range_tally_add(struct range_tally *tallies, const struct routine *routine,
                     const struct symbol_extent *part, const transfer_list *ranges)
{
	const instruction_list *code = &routine->code;

	transfers_each_from (range, ranges, part->start, part->size) {
		const struct instruction *first = instruction_for(code, range->from, true),
					 *last = instruction_for(code, range->to, false);

		if (!last || !is_possible(code, first, last))
			continue;
		tallies[first - code->at].starts += range->count;
		tallies[first - code->at].running += (int64_t)range->count;
		tallies[first - code->at].passing += (int64_t)range->count;
		tallies[last - code->at].passing -= (int64_t)range->count;
		tallies[last - code->at + 1].running -= (int64_t)range->count;
	}
}

void range_tally_finish(struct range_tally *tallies, const struct routine *routine)
{
	for (size_t i = 1; i < routine->code.len; i++) {
		tallies[i].running += tallies[i - 1].running;
		tallies[i].passing += tallies[i - 1].passing;
	}
}
