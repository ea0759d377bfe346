/* Executions from branch records: an instruction ran once for each range that covers it. */
#include <math.h>

#include "fdo/code_map.h"
#include "fdo/executions.h"
#include "fdo/range_tally.h"

/* The branches to one address. */
struct arrival {
	uint64_t address, count;
};

struct measurer {
	const struct observed *observed;
	struct code_map map;
	TABLE(struct arrival) arrivals;
	struct executions *out;
};

/* Counts, by instruction, the jumps to it from its own function. */
static void tally_jumps(const transfer_list *branches, const struct symbol_extent *part,
                        const instruction_list *code, uint64_t *jumps)
{
	transfers_each_from (branch, branches, part->start, part->size) {
		const struct instruction *from = instruction_at(code, branch->from),
					 *to = instruction_at(code, branch->to);

		if (from && to && instruction_jumps(from))
			jumps[to - code->at] += branch->count;
	}
}

/* How many of the ranges that begin after a call began with its return, and not with a jump. */
static uint64_t count_returns(struct measurer *measurer, uint64_t address, uint64_t starts,
                              uint64_t jumps)
{
	uint64_t arrivals = table_row(&measurer->arrivals, { .address = address })->count;

	/* A sample's newest branch has no range after it, so there can be more branches than
	 * ranges. */
	if (arrivals > starts)
		return llround((double)starts * (double)(arrivals - jumps) / (double)arrivals);
	return starts - jumps;
}

static void list_function(struct measurer *measurer, const struct routine *routine,
                          const struct range_tally *tallies, const uint64_t *jumps)
{
	struct executions *out = measurer->out;

	for (uint32_t block = 0; block < routine->blocks.len; block++) {
		const struct instruction *last = block_last(routine, block);

		for (const struct instruction *at = block_first(routine, block); at <= last; at++) {
			int64_t running = tallies[at - routine->code.at].running;

			if (running)
				vec_push(&out->instructions,
				         { .address = at->address, .count = running });
		}

		const struct instruction *next = instruction_after(&routine->code, last);
		uint64_t count = tallies[last - routine->code.at].passing;

		if (!next || block + 1 == routine->entry_block)
			continue;
		if (last->transfer == TRANSFER_CALL)
			count = count_returns(measurer, next->address,
			                      tallies[next - routine->code.at].starts,
			                      jumps[next - routine->code.at]);
		if (count)
			vec_push(last->transfer == TRANSFER_BRANCH ? &out->branches
			                                           : &out->fall_throughs,
			         { .from = last->address, .to = next->address, .count = count });
	}
}

static void add_function(struct measurer *measurer, uint32_t function)
{
	const struct observed *observed = measurer->observed;
	auto_vec extent_list parts = { 0 };
	struct routine routine;

	code_map_list_parts(&measurer->map, function, &parts);
	if (!routine_read(&routine, measurer->map.file, &parts, &observed->branches))
		return;

	auto_free struct range_tally *tallies = range_tally_new(&routine);
	auto_free uint64_t *jumps = must_calloc(routine.code.len, sizeof(*jumps));

	vec_each (part, &parts) {
		range_tally_add(tallies, &routine, part, &observed->ranges);
		tally_jumps(&observed->branches, part, &routine.code, jumps);
	}
	range_tally_finish(tallies, &routine);
	list_function(measurer, &routine, tallies, jumps);
	routine_free(&routine);
}

static bool is_return(struct elf_file *file, uint64_t address)
{
	auto_vec instruction_list code = { 0 };

	if (address)
		decode_code(file, address, 16, &code);
	return code.len && code.at[0].transfer == TRANSFER_RETURN;
}

static void add_branch(struct measurer *measurer, const struct transfer *branch)
{
	struct executions *out = measurer->out;
	struct code_map *map = &measurer->map;
	uint32_t target = code_map_function(map, branch->to);

	table_row(&measurer->arrivals, { .address = branch->to })->count += branch->count;
	if (is_return(map->file, branch->from))
		return;
	if (code_map_entry(map, branch->to) != NOT_FOUND) {
		vec_push(&out->entries, { .address = branch->to, .count = branch->count });
		if (branch->from)
			vec_push(&out->calls, *branch);
	} else if (target != NOT_FOUND && target == code_map_function(map, branch->from)) {
		vec_push(&out->branches, *branch);
	} else {
		vec_push(&out->crossings, *branch);
	}
}

void executions_measure(struct executions *out, const struct observed *observed,
                        struct elf_file *file, const struct symtab *symbols)
{
	struct measurer measurer = { .observed = observed, .out = out };

	out->method = COUNTS_MEASURED;
	code_map_init(&measurer.map, file, symbols);
	table_init(&measurer.arrivals, count);

	auto_free bool *is_done = must_calloc(measurer.map.pieces.len, sizeof(*is_done));

	vec_each (branch, &observed->branches)
		add_branch(&measurer, branch);
	vec_each (range, &observed->ranges) {
		uint32_t function = code_map_function(&measurer.map, range->from);

		if (function == NOT_FOUND || is_done[function])
			continue;
		is_done[function] = true;
		add_function(&measurer, function);
	}
	table_free(&measurer.arrivals);
	code_map_free(&measurer.map);
}
