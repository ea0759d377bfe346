#include "fdo/coverage.h"

#include <inttypes.h>

#include "base/units.h"

/* A problem that affects fewer than this percentage of the samples is not reported. */
#define NOTEWORTHY_PERCENT 5

/* The last three are parts of `used`. */
struct coverage {
	uint64_t all, used, without_function, without_start_line;
	uint64_t on_line_zero, without_discriminators, from_other_compiler;
};

static void add(struct coverage *coverage, const struct program_source *source, bool is_for_gcc,
                struct source_stack *stack, struct address_count row)
{
	coverage->all += row.count;
	if (!debuginfo_lookup(source->info, row.address, stack)) {
		coverage->without_function += row.count;
		return;
	}
	if (!source_stack_is_usable(stack)) {
		coverage->without_start_line += row.count;
		return;
	}
	coverage->used += row.count;
	if (!stack->frames.at[stack->frames.len - 1].line)
		coverage->on_line_zero += row.count;
	if (stack->is_from_llvm == is_for_gcc)
		coverage->from_other_compiler += row.count;
	else if (!stack->has_discriminators && !is_for_gcc)
		coverage->without_discriminators += row.count;
}

static void note_faults(const struct coverage *coverage, bool is_for_gcc, struct notes *notes)
{
	const char *flags = is_for_gcc ? "-g" : AUTOFDO_FLAGS;
	const struct {
		uint64_t count;
		const char *what, *remedy;
	} faults[] = {
		{ coverage->without_function,
		  "are in code without debug information; build all of it with ", flags },
		{ coverage->without_start_line,
		  "are in functions whose first line is unknown; build with ", flags },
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

	for (size_t i = 0; i < ARRAY_LEN(faults); i++) {
		double share = percent((double)faults[i].count, (double)coverage->all);

		if (share >= NOTEWORTHY_PERCENT)
			notes_add(notes, "%.1f%% of the program's samples %s%s", share,
			          faults[i].what, faults[i].remedy);
	}
}

struct error *coverage_report(const struct observed *observed, const struct program_source *source,
                              bool is_for_gcc, const char *path, struct notes *notes,
                              uint64_t *used)
{
	const char *unit = observed->ranges.len ? "branch ranges" : "samples";
	struct coverage coverage = { 0 };
	struct source_stack stack = { 0 };

	vec_each (range, &observed->ranges)
		add(&coverage, source, is_for_gcc, &stack,
		    (struct address_count){ .address = range->from, .count = range->count });
	for (size_t i = 0; !observed->ranges.len && i < observed->samples.len; i++)
		add(&coverage, source, is_for_gcc, &stack, observed->samples.at[i]);
	vec_free(&stack.frames);
	if (debuginfo_first_error(source->info))
		notes_add(notes, "%s: %s", path, debuginfo_first_error(source->info));
	note_faults(&coverage, is_for_gcc, notes);
	if (!coverage.used)
		return error_new(
			"none of the %" PRIu64
			" %s in %s could be used: it lacks the debug information; build it with %s",
			coverage.all, unit, path, is_for_gcc ? "-g" : AUTOFDO_FLAGS);
	notes_add(notes,
	          "used %" PRIu64 " of the %" PRIu64
	          " %s in %s (%.1f%%); %.1f%% of all samples were elsewhere",
	          coverage.used, coverage.all, unit, path,
	          percent((double)coverage.used, (double)coverage.all),
	          percent((double)(observed->in_profile - observed->in_binary),
	                  (double)observed->in_profile));
	*used = coverage.used;
	return NULL;
}
