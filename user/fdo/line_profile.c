#include "fdo/line_profile.h"

#include <inttypes.h>

#include "base/units.h"
#include "fdo/discriminator.h"

/* A fault that touches fewer samples than this is not worth a line of the user's attention. */
#define NOTEWORTHY_PERCENT 5

struct builder {
	struct line_profile *profile;
	const struct program_source *source;
	struct source_stack stack;
	TABLE(uint64_t) seen_functions;
};

bool source_stack_is_usable(const struct source_stack *stack)
{
	if (!stack->frames.at[0].start_line)
		return false;
	vec_each (frame, &stack->frames)
		if (!frame->name || !*frame->name)
			return false;
	return true;
}

static struct discriminator discriminator_of(const struct builder *builder,
                                             const struct source_frame *frame)
{
	if (builder->stack.is_from_llvm && !builder->source->is_flow_sensitive)
		return discriminator_unpack(frame->discriminator);
	return (struct discriminator){ frame->discriminator, 1 };
}

/* Counts the instruction that builder->stack describes. */
static void add_instruction(struct builder *builder, uint64_t count)
{
	struct line_profile *profile = builder->profile;
	const __auto_type frames = &builder->stack.frames;
	struct line_count line = { .instance = NOT_FOUND };

	count *= discriminator_of(builder, &frames->at[frames->len - 1]).factor;
	vec_each (frame, frames) {
		struct instance instance = { line.instance,
			                     strings_intern(&profile->names, frame->name),
			                     line.line, 0 };

		line.instance = table_intern(&profile->instances, instance);
		line.line.offset = (frame->line - frame->start_line) & 0xffff;
		line.line.discriminator = discriminator_of(builder, frame).base;
		profile->instances.at[line.instance].total += count;
	}

	struct line_count *row = table_row(&profile->lines, line);

	row->count = count > row->count ? count : row->count;
}

/* Lists every line of builder->stack's function, the first time that it is met. */
static void add_unsampled_lines(struct builder *builder)
{
	auto_vec address_list changes = { 0 };
	uint32_t seen = builder->seen_functions.len;
	uint64_t function = (uint64_t)builder->stack.unit << 32 | builder->stack.function;

	if (table_intern(&builder->seen_functions, function) < seen)
		return;
	debuginfo_list_changes(builder->source->info, &builder->stack, &changes);
	vec_each (address, &changes)
		if (debuginfo_lookup(builder->source->info, *address, &builder->stack) &&
		    source_stack_is_usable(&builder->stack))
			add_instruction(builder, 0);
}

static void add_samples(struct builder *builder, const struct address_count *row)
{
	struct coverage *coverage = &builder->profile->coverage;
	struct source_stack *stack = &builder->stack;

	if (!debuginfo_lookup(builder->source->info, row->address, stack)) {
		coverage->without_function += row->count;
		return;
	}
	if (!source_stack_is_usable(stack)) {
		coverage->without_start_line += row->count;
		return;
	}
	coverage->used += row->count;
	if (!stack->frames.at[stack->frames.len - 1].line)
		coverage->on_line_zero += row->count;
	if (!stack->is_from_llvm)
		coverage->not_from_llvm += row->count;
	else if (!stack->has_discriminators)
		coverage->without_discriminators += row->count;
	add_instruction(builder, row->count);
	add_unsampled_lines(builder);
}

struct line_profile *line_profile_build(const struct address_counts *counts,
                                        const struct program_source *source)
{
	struct line_profile *profile = must_calloc(1, sizeof(*profile));
	struct builder builder = { .profile = profile, .source = source };

	strings_init(&profile->names);
	table_init(&profile->instances, total);
	table_init(&profile->lines, count);
	table_init_set(&builder.seen_functions);
	vec_each (row, &counts->rows)
		add_samples(&builder, row);
	table_free(&builder.seen_functions);
	vec_free(&builder.stack.frames);
	return profile;
}

void line_profile_free(struct line_profile *profile)
{
	if (!profile)
		return;
	strings_free(&profile->names);
	table_free(&profile->instances);
	table_free(&profile->lines);
	free(profile);
}

struct error *coverage_report(const struct coverage *coverage, const struct address_counts *counts,
                              const char *path, struct notes *notes)
{
	const struct {
		uint64_t count;
		const char *what;
	} faults[] = {
		{ coverage->without_function,
		  "are in code without debug information; build all of it with " AUTOFDO_FLAGS },
		{ coverage->without_start_line,
		  "are in functions whose first line is unknown; build with " AUTOFDO_FLAGS },
		{ coverage->without_discriminators,
		  "are in code without discriminators, so loops will match poorly; build "
		  "with " AUTOFDO_FLAGS },
		{ coverage->not_from_llvm,
		  "are in code that clang did not build, so its lines may not match clang's" },
		{ coverage->on_line_zero, "are on instructions that the compiler gave no line" },
	};

	for (size_t i = 0; i < ARRAY_LEN(faults); i++) {
		double share = percent((double)faults[i].count, (double)counts->in_binary);

		if (share >= NOTEWORTHY_PERCENT)
			notes_add(notes, "%.1f%% of the program's samples %s", share,
			          faults[i].what);
	}
	if (!coverage->used)
		return error_new("none of the %" PRIu64
		                 " samples in %s could be used: it lacks the "
		                 "debug information; build it with " AUTOFDO_FLAGS,
		                 counts->in_binary, path);
	notes_add(notes,
	          "used %" PRIu64 " of the %" PRIu64 " samples in %s (%.1f%%); %.1f%% of all "
	          "samples were elsewhere",
	          coverage->used, counts->in_binary, path,
	          percent((double)coverage->used, (double)counts->in_binary),
	          100 - percent((double)counts->in_binary, (double)counts->in_profile));
	return NULL;
}
