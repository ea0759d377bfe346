/* Counts by source line, nested by inlining: what a compiler's sample profile holds. */
#pragma once

#include "fdo/executions.h"
#include "fdo/program.h"

/* A line, as its distance from the first line of its function. */
struct line_key {
	uint32_t offset, discriminator;
};

/* A function, or one inlined copy of one. */
struct instance {
	uint32_t caller; /* the instance that this is inlined into, or NOT_FOUND */
	uint32_t name;
	struct line_key call;
	uint64_t total; /* of all its instructions, those of inlined calls included */
	uint64_t entries;
};

struct line_count {
	uint32_t instance;
	struct line_key line;
	uint32_t unused;
	uint64_t count;   /* over the builds that are finished */
	uint64_t pending; /* of its most counted instruction in the build at hand */
};

struct call_target {
	uint32_t line, name;
	uint64_t count;
};

/* How the compiler that is to read the profile names things. */
struct line_dialect {
	bool is_for_gcc;
	bool has_line_discriminators, has_call_discriminators;
	bool has_numbered_copies; /* in the discriminators of code from GCC */
	bool wants_base_variants; /* of constructors and destructors */
};

struct line_profile {
	struct line_dialect dialect;
	struct strings names;
	TABLE(struct instance) instances;
	TABLE(struct line_count) lines;
	TABLE(struct call_target) targets;
};

struct line_profile *line_profile_new(struct line_dialect dialect);
void line_profile_free(struct line_profile *profile);
DEFINE_AUTO(line_profile, line_profile_free)

/* Adds one build. Unless the counts are estimated, the other lines of a function that ran get 0. */
void line_profile_add(struct line_profile *profile, const struct executions *executions,
                      const struct program_source *source);
/* Whether line offsets can be worked out for every frame. */
bool source_stack_is_usable(const struct source_stack *stack);
