/*
 * The way into a profile for every source of samples: the drain of the kernel's maps, and each
 * importer. The source turns its frames into locations, and hands over whole stacks.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Who was sampled. The texts are copied, and may be NULL. */
struct sampled_thread {
	uint64_t period;
	uint32_t pid;
	const char *comm, *program, *cgroup, *labels;
	bool is_init;
};

/* Samples that are alike. */
struct counted_stack {
	uint32_t context;          /* from builder_add_context */
	uint16_t type;             /* EVENT_SAMPLE_TYPE, or from builder_add_type */
	const uint32_t *locations; /* innermost first; at least one */
	size_t depth;
	uint32_t callers; /* the frames beyond those, from builder_add_callee; or 0 */
	uint32_t running;
	enum stack_cut cut;
	struct sums sums; /* a value of 0 stands for count x the context's period */
};

uint32_t builder_add_context(struct profile *profile, const struct sampled_thread *thread);
/* A type of sample other than the event's. Fails if the profile has MAX_SAMPLE_TYPES already. */
struct error *builder_add_type(struct profile *profile, const char *name, const char *unit,
                               uint16_t *type);
/*
 * For a source that knows when stacks share their callers, and so can add those once: `callers`, or
 * 0, with one more frame inside them. With a stack's own locations they must not exceed
 * MAX_STACK_DEPTH.
 */
uint32_t builder_add_callee(struct profile *profile, uint32_t callers, uint32_t location);
/* A stack deeper than MAX_STACK_DEPTH keeps its innermost frames, and is marked as cut. */
void builder_add_stack(struct profile *profile, const struct counted_stack *stack);
