#include "profile/builder.h"

uint32_t builder_add_context(struct profile *profile, const struct sampled_thread *thread)
{
	struct context context = { .period = thread->period,
		                   .pid = thread->pid,
		                   .is_init = thread->is_init };

	context.comm = profile_string(profile, thread->comm);
	context.cgroup = profile_string(profile, thread->cgroup);
	context.program = profile_string(profile, thread->program);
	context.labels = profile_string(profile, thread->labels);
	return table_intern(&profile->contexts, context);
}

struct error *builder_add_type(struct profile *profile, const char *name, const char *unit,
                               uint16_t *type)
{
	struct sample_type row = { .name = profile_string(profile, name) };

	row.unit = profile_string(profile, unit);
	if (profile->sample_types.len >= MAX_SAMPLE_TYPES &&
	    table_find(&profile->sample_types, row) == NOT_FOUND)
		return error_new("there are over %d types of sample; give fewer inputs at a time",
		                 MAX_SAMPLE_TYPES);
	*type = table_intern(&profile->sample_types, row);
	return NULL;
}

uint32_t builder_add_callee(struct profile *profile, uint32_t callers, uint32_t location)
{
	return table_intern(&profile->nodes, { .caller = callers, .location = location });
}

/* Gives the node of the stack in which `node` calls these frames. */
static uint32_t extend(struct profile *profile, uint32_t node, const uint32_t *locations,
                       size_t depth)
{
	while (depth--)
		node = builder_add_callee(profile, node, locations[depth]);
	return node;
}

void builder_add_stack(struct profile *profile, const struct counted_stack *stack)
{
	struct sample sample = { .context = stack->context,
		                 .running = stack->running,
		                 .cut = stack->cut,
		                 .type = stack->type,
		                 .sums = stack->sums };

	if (stack->depth > MAX_STACK_DEPTH) {
		sample.node = extend(profile, 0, stack->locations, MAX_STACK_DEPTH);
		sample.cut = CUT_DEPTH;
	} else {
		sample.node = extend(profile, stack->callers, stack->locations, stack->depth);
	}
	if (!sample.sums.value)
		sample.sums.value = sample.sums.count * profile->contexts.at[stack->context].period;
	profile_add_sample(profile, sample);
}
