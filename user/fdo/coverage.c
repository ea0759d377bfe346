#include "fdo/coverage.h"

#include <inttypes.h>

#include "base/units.h"

/* The last three are parts of `used`. */
struct coverage {
	uint64_t all, used, without_function, without_start_line, not_profiled;
	uint64_t on_line_zero, without_discriminators, from_other_compiler;
};

/* Samples that are left out or serve less well, and why. */
struct fault {
	uint64_t count;
	const char *what, *remedy;
};

/* What is counted: the starts of the ranges if there are branch records, and else the samples. */
static address_counts list_evidence(const struct observed *observed)
{
	address_counts rows = { 0 };

	vec_each (range, &observed->ranges)
		vec_push(&rows, { .address = range->from, .count = range->count });
	for (size_t i = 0; !observed->ranges.len && i < observed->samples.len; i++)
		vec_push(&rows, observed->samples.at[i]);
	return rows;
}

static const char *unit_of(const struct observed *observed)
{
	return observed->ranges.len ? "branch ranges" : "samples";
}

static void note_fault(struct fault fault, uint64_t all, struct notes *notes)
{
	double share = percent((double)fault.count, (double)all);

	if (share >= NOTEWORTHY_PERCENT)
		notes_add(notes, "%.1f%% of the program's samples %s%s", share, fault.what,
		          fault.remedy);
}

static void note_used(const struct observed *observed, uint64_t used, uint64_t all,
                      const char *path, struct notes *notes)
{
	notes_add(notes,
	          "used %" PRIu64 " of the %" PRIu64
	          " %s in %s (%.1f%%); %.1f%% of all samples were elsewhere",
	          used, all, unit_of(observed), path, percent((double)used, (double)all),
	          percent((double)(observed->in_profile - observed->in_binary),
	                  (double)observed->in_profile));
}

static void add(struct coverage *coverage, const struct program_source *source, bool is_for_gcc,
                struct source_stack *stack, struct address_count row)
{
	enum frames_status status = compiler_frames_find(source->frames, row.address, stack);

	coverage->all += row.count;
	coverage->without_function += status == FRAMES_NO_DEBUG_INFO ? row.count : 0;
	coverage->without_start_line += status == FRAMES_NO_START_LINE ? row.count : 0;
	coverage->not_profiled += status == FRAMES_NOT_PROFILED ? row.count : 0;
	if (status != FRAMES_FOUND)
		return;
	coverage->used += row.count;
	if (!stack->frames.at[stack->frames.len - 1].line)
		coverage->on_line_zero += row.count;
	if (stack->is_from_llvm == is_for_gcc)
		coverage->from_other_compiler += row.count;
	else if (!stack->has_discriminators && !is_for_gcc)
		coverage->without_discriminators += row.count;
}

static void note_faults(const struct coverage *coverage, bool is_for_gcc, const char *flags,
                        struct notes *notes)
{
	const struct fault faults[] = {
		{ coverage->without_function,
		  "are in code without debug information; build all of it with ", flags },
		{ coverage->without_start_line,
		  "are in functions whose first line is unknown; build with ", flags },
		{ coverage->not_profiled,
		  "are in thunks, assembly or other code for which the compiler reads no profile",
		  "" },
		{ coverage->without_discriminators,
		  "are in code without discriminators, so loops will match poorly; build with ",
		  flags },
		{ coverage->from_other_compiler,
		  is_for_gcc ? "are in code that gcc did not build"
		             : "are in code that clang did not build",
		  ", so its lines may not match" },
		{ coverage->on_line_zero, "are on instructions that the compiler gave no line",
		  "" },
	};

	for (size_t i = 0; i < ARRAY_LEN(faults); i++)
		note_fault(faults[i], coverage->all, notes);
}

struct error *coverage_report(const struct observed *observed, const struct program_source *source,
                              bool is_for_gcc, const char *path, struct notes *notes,
                              uint64_t *used)
{
	auto_vec address_counts rows = list_evidence(observed);
	struct coverage coverage = { 0 };
	struct source_stack stack = { 0 };
	const char *flags = toolchain_flags(is_for_gcc ? TOOLCHAIN_GCC : source->toolchain);

	vec_each (row, &rows)
		add(&coverage, source, is_for_gcc, &stack, *row);
	vec_free(&stack.frames);
	if (debuginfo_first_error(source->info))
		notes_add(notes, "%s: %s", path, debuginfo_first_error(source->info));
	note_faults(&coverage, is_for_gcc, flags, notes);
	if (coverage.all && coverage.not_profiled == coverage.all)
		return error_new(
			"no sample in %s is in code for which the compiler reads a profile", path);
	if (!coverage.used)
		return error_new(
			"none of the %" PRIu64
			" %s in %s could be used: it lacks the debug information; build it with %s",
			coverage.all, unit_of(observed), path, flags);
	note_used(observed, coverage.used, coverage.all, path, notes);
	*used = coverage.used;
	return NULL;
}

static uint64_t count_where(const struct observed *observed, const struct probe_table *probes,
                            enum probe_presence presence)
{
	auto_vec address_counts rows = list_evidence(observed);
	uint64_t count = 0;

	vec_each (row, &rows)
		count += probe_table_presence(probes, row->address) == presence ? row->count : 0;
	return count;
}

uint64_t coverage_all(const struct observed *observed)
{
	auto_vec address_counts rows = list_evidence(observed);
	uint64_t count = 0;

	vec_each (row, &rows)
		count += row->count;
	return count;
}

uint64_t coverage_by_probes(const struct observed *observed, const struct probe_table *probes)
{
	return count_where(observed, probes, PROBES_PRESENT);
}

uint64_t coverage_by_lines_alone(const struct observed *observed, const struct probe_table *probes,
                                 const struct program_source *source)
{
	auto_vec address_counts rows = list_evidence(observed);
	struct coverage coverage = { 0 };
	struct source_stack stack = { 0 };

	vec_each (row, &rows)
		if (!probes || probe_table_presence(probes, row->address) == PROBES_ABSENT)
			add(&coverage, source, false, &stack, *row);
	vec_free(&stack.frames);
	return coverage.used - coverage.from_other_compiler;
}

struct error *coverage_report_probes(const struct observed *observed,
                                     const struct probe_table *probes, enum count_method method,
                                     const char *path, struct notes *notes, uint64_t *used)
{
	const struct fault faults[] = {
		{ .count = count_where(observed, probes, PROBES_ABSENT),
		  .what = "are in code without pseudo-probes; ",
		  .remedy = "build all of it with " PROBE_FLAGS },
		{ .count = count_where(observed, probes, PROBES_AMBIGUOUS),
		  .what = "are in functions whose probes cannot be told from those of another with "
		          "the same name; ",
		  .remedy = "give them different names" },
		{ .count = count_where(observed, probes, PROBES_MISPLACED),
		  .what = "are in split functions, whose probes clang misplaces; ",
		  .remedy = DO_NOT_SPLIT },
	};
	uint64_t all = coverage_all(observed);

	*used = coverage_by_probes(observed, probes);
	for (size_t i = 0; i < ARRAY_LEN(faults); i++)
		note_fault(faults[i], all, notes);
	if (!*used)
		return error_new("none of the %" PRIu64
		                 " %s in %s is in a function whose pseudo-probes are known; "
		                 "build all of it with " PROBE_FLAGS,
		                 all, unit_of(observed), path);
	if (!probe_table_has_calls(probes))
		notes_add(notes,
		          "%s has no probes on calls, so the profile has neither call targets nor "
		          "inlining; build with " PROBE_FLAGS,
		          path);
	if (method == COUNTS_RAW)
		notes_add(notes,
		          "with plain samples, a probe counts only those on its own instruction; "
		          "estimated counts use them all");
	note_used(observed, *used, all, path, notes);
	return NULL;
}
