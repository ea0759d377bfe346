/* How each compiler names the functions and lines of a profile. */
#pragma once

#include "fdo/discriminator.h"
#include "fdo/program.h"

#define FIRST_GCC_WITH_VERSION_3 16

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

struct line_dialect dialect_of_llvm(void);
struct line_dialect dialect_of_gcc(uint64_t major_version);
/*
 * The newest GCC version in .comment; the C library's start files may add an older one. 0 if there
 * is none.
 */
uint64_t gcc_version_in(const struct image *image);

/* The name under which the compiler looks a function up. Free it. */
char *dialect_name(const struct line_dialect *dialect, const char *name);
/* What the compiler makes of the discriminator of a line, or of an inlined call, in that stack. */
struct discriminator dialect_discriminator(const struct line_dialect *dialect,
                                           const struct program_source *source,
                                           const struct source_stack *stack, uint32_t raw,
                                           bool is_of_call);
