#include "fdo/line_profile.h"

#include <string.h>

#include "elf/demangle.h"
#include "fdo/discriminator.h"

/* One of the copies that unrolling or vectorizing made of a line. */
struct line_copy {
	uint32_t line, copy;
	uint64_t count;
};

struct builder {
	struct line_profile *profile;
	const struct program_source *source;
	struct source_stack stack;
	TABLE(uint64_t) seen_functions;
	TABLE(struct line_copy) copies;
	struct strings names;  /* as the DWARF has them */
	VEC(uint32_t) renamed; /* the index of each in profile->names */
};

struct line_profile *line_profile_new(struct line_dialect dialect)
{
	struct line_profile *profile = must_calloc(1, sizeof(*profile));

	profile->dialect = dialect;
	strings_init(&profile->names);
	table_init(&profile->instances, total);
	table_init(&profile->lines, count);
	table_init(&profile->targets, count);
	return profile;
}

void line_profile_free(struct line_profile *profile)
{
	if (!profile)
		return;
	strings_free(&profile->names);
	table_free(&profile->instances);
	table_free(&profile->lines);
	table_free(&profile->targets);
	free(profile);
}

bool source_stack_is_usable(const struct source_stack *stack)
{
	if (!stack->frames.at[0].start_line)
		return false;
	vec_each (frame, &stack->frames)
		if (!frame->name || !*frame->name)
			return false;
	return true;
}

static bool look_up(struct builder *builder, uint64_t address)
{
	return debuginfo_lookup(builder->source->info, address, &builder->stack) &&
	       source_stack_is_usable(&builder->stack);
}

static struct discriminator discriminator_of(const struct builder *builder,
                                             const struct source_frame *frame)
{
	const struct line_dialect *dialect = &builder->profile->dialect;
	bool is_innermost = frame == &builder->stack.frames.at[builder->stack.frames.len - 1];

	if (!(is_innermost ? dialect->has_line_discriminators : dialect->has_call_discriminators))
		return (struct discriminator){ .base = 0, .factor = 1 };
	if (builder->stack.is_from_llvm && !builder->source->is_flow_sensitive)
		return discriminator_unpack(frame->discriminator);
	if (!builder->stack.is_from_llvm && dialect->has_numbered_copies)
		return discriminator_unpack_gcc(frame->discriminator);
	return (struct discriminator){ .base = frame->discriminator, .factor = 1 };
}

static uint32_t add_name(struct line_profile *profile, const char *name)
{
	auto_free char *variant =
		profile->dialect.wants_base_variants ? base_variant_of(name) : NULL;

	name = variant ? variant : name;
	/*
	 * GCC cuts a name at its first dot, and keeps only one of two that are then equal. So cut
	 * them here, where their counts are summed.
	 */
	return strings_intern_bytes(&profile->names, name,
	                            profile->dialect.is_for_gcc ? 1 + strcspn(name + 1, ".")
	                                                        : strlen(name));
}

static uint32_t name_of(struct builder *builder, const char *name)
{
	uint32_t index = strings_intern(&builder->names, name);

	if (index == builder->renamed.len)
		vec_push(&builder->renamed, add_name(builder->profile, name));
	return builder->renamed.at[index];
}

/* Counts the instruction that builder->stack describes, and gives its line. */
static uint32_t add_instruction(struct builder *builder, uint64_t count)
{
	struct line_profile *profile = builder->profile;
	const __auto_type frames = &builder->stack.frames;
	struct line_count line = { .instance = NOT_FOUND };
	struct discriminator own = discriminator_of(builder, &frames->at[frames->len - 1]);

	count *= own.factor;
	vec_each (frame, frames) {
		struct instance instance = { .caller = line.instance,
			                     .name = name_of(builder, frame->name),
			                     .call = line.line };

		line.instance = table_intern(&profile->instances, instance);
		line.line.offset = (frame->line - frame->start_line) & 0xffff;
		line.line.discriminator = discriminator_of(builder, frame).base;
		profile->instances.at[line.instance].total += count;
	}

	uint32_t index = table_intern(&profile->lines, line);
	uint64_t *most =
		own.copy ? &table_row(&builder->copies, { .line = index, .copy = own.copy })->count
			 : &profile->lines.at[index].pending;

	*most = count > *most ? count : *most;
	return index;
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
		if (look_up(builder, *address))
			add_instruction(builder, 0);
}

static void add_calls(struct builder *builder, const struct executions *executions)
{
	struct line_profile *profile = builder->profile;

	vec_each (entry, &executions->entries)
		if (look_up(builder, entry->address))
			table_row(&profile->instances,
			          { .caller = NOT_FOUND,
			            .name = name_of(builder, builder->stack.frames.at[0].name) })
				->entries += entry->count;
	vec_each (call, &executions->calls) {
		uint32_t name = look_up(builder, call->to)
		                        ? name_of(builder, builder->stack.frames.at[0].name)
		                        : 0;

		if (name && look_up(builder, call->from))
			table_row(&profile->targets,
			          { .line = add_instruction(builder, 0), .name = name })
				->count += call->count;
	}
}

/* A line ran at least as often as it made calls. */
static void finish_build(struct line_profile *profile)
{
	auto_free uint64_t *calls = must_calloc(profile->lines.len, sizeof(*calls));

	vec_each (target, &profile->targets)
		calls[target->line] += target->count;
	for (uint32_t i = 0; i < profile->lines.len; i++) {
		struct line_count *line = &profile->lines.at[i];

		line->count = line->count + line->pending > calls[i] ? line->count + line->pending
		                                                     : calls[i];
		line->pending = 0;
	}
}

void line_profile_add(struct line_profile *profile, const struct executions *executions,
                      const struct program_source *source)
{
	struct builder builder = { .profile = profile, .source = source };

	table_init_set(&builder.seen_functions);
	table_init(&builder.copies, count);
	strings_init(&builder.names);
	vec_push(&builder.renamed, 0); /* for the empty string */
	vec_each (row, &executions->instructions) {
		if (!look_up(&builder, row->address))
			continue;
		add_instruction(&builder, row->count);
		if (executions->method != COUNTS_ESTIMATED)
			add_unsampled_lines(&builder);
	}
	add_calls(&builder, executions);
	vec_each (copy, &builder.copies)
		profile->lines.at[copy->line].pending += copy->count;
	finish_build(profile);
	vec_free(&builder.renamed);
	strings_free(&builder.names);
	table_free(&builder.copies);
	table_free(&builder.seen_functions);
	vec_free(&builder.stack.frames);
}
