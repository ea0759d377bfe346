/* Counts by source line, nested by inlining: what a compiler's sample profile holds. */
#pragma once

#include "fdo/executions.h"
#include "fdo/namesakes.h"
#include "fdo/program.h"

/* A line, as its distance from the first line of its function. */
struct line_key {
	uint32_t offset, discriminator;
};

/* A function, or one inlined copy of one. */
struct instance {
	uint32_t caller; /* the instance that this is inlined into, or NOT_FOUND */
	struct function_key function;
	struct line_key call;
	uint32_t unused;
	uint64_t total; /* of all its instructions, those of inlined calls included */
	uint64_t entries;
	bool has_symbol_name, is_local; /* see struct compiler_function */
};

struct line_count {
	uint32_t instance;
	struct line_key line;
	uint32_t unused;
	uint64_t count;   /* over the builds that are finished */
	uint64_t pending; /* in the build at hand */
};

struct call_target {
	uint32_t line;
	struct function_key function;
	uint32_t unused;
	uint64_t count;
};

/* How the compiler that is to read the profile names things. */
struct line_dialect {
	bool is_for_gcc;
	bool has_line_discriminators, has_call_discriminators;
	bool has_numbered_copies; /* in the discriminators of code from GCC */
	/*
	 * GCC 16 accepts an inlined constructor or destructor only under the name of a variant, but
	 * then looks its counts up under another. So each is listed as a function: its base
	 * variant.
	 */
	bool lists_constructors_apart;
	bool cuts_names_at_dot;
	bool has_file_names; /* a function is known by the base name of its file too */
};

struct line_profile {
	struct line_dialect dialect;
	struct strings names, files;
	TABLE(struct instance) instances;
	TABLE(struct line_count) lines;
	TABLE(struct call_target) targets;
	TABLE(uint32_t) ambiguous_names; /* that different functions of one build go by */
};

struct line_profile *line_profile_new(struct line_dialect dialect);
void line_profile_free(struct line_profile *profile);
DEFINE_AUTO(line_profile, line_profile_free)

/* Adds one build. Unless the counts are estimated, the other lines of a function that ran get 0. */
void line_profile_add(struct line_profile *profile, const struct executions *executions,
                      const struct program_source *source, struct notes *notes);
