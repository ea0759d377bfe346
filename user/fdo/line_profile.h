/* Counts by source line, nested by inlining: what a compiler's sample profile holds. */
#pragma once

#include "fdo/address_counts.h"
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
};

struct line_count {
	uint32_t instance;
	struct line_key line;
	uint32_t unused;
	uint64_t count; /* of its most counted instruction */
};

/* What became of the binary's samples. The last three are parts of `used`. */
struct coverage {
	uint64_t used, without_function, without_start_line;
	uint64_t on_line_zero, without_discriminators, not_from_llvm;
};

struct line_profile {
	struct strings names;
	TABLE(struct instance) instances;
	TABLE(struct line_count) lines;
	struct coverage coverage;
};

/* Each line of a sampled function is listed, with 0 if it has no samples. */
struct line_profile *line_profile_build(const struct address_counts *counts,
                                        const struct program_source *source);
void line_profile_free(struct line_profile *profile);
DEFINE_AUTO(line_profile, line_profile_free)

/* Notes how much of the profile was usable and what would help. An error if nothing was. */
struct error *coverage_report(const struct coverage *coverage, const struct address_counts *counts,
                              const char *path, struct notes *notes);
/* Whether line offsets can be worked out for every frame. */
bool source_stack_is_usable(const struct source_stack *stack);
