/* Source lines and inlined calls by link-time address, from DWARF. Units are read on first use. */
#pragma once

#include "elf/debug_file.h"
#include "elf/identity.h"

struct debuginfo;

struct source_frame {
	const char *name;    /* the linkage name if there is one; NULL if there is no name at all */
	uint32_t start_line; /* of the function; 0 if unknown */
	uint32_t file;       /* for debuginfo_file_name */
	uint32_t line, discriminator;
};

/* Zero it before the first look-up, reuse it, and free `frames` at the end. */
struct source_stack {
	VEC(struct source_frame) frames; /* the function, then what was inlined into it */
	uint32_t unit, function;         /* together they identify the function */
	bool is_from_llvm;
	bool has_discriminators; /* anywhere in the unit */
};

/* All of this stays the caller's, and must outlive the debuginfo. */
struct debuginfo_source {
	int fd;
	int shared_fd; /* from dwz, or -1 */
	const struct identity *code;
	struct file_place binary; /* to find split units */
	const struct debug_search *search;
};

struct error *debuginfo_open(const struct debuginfo_source *source, struct debuginfo **out);
/* Accepts NULL. Ends the life of every name that was returned. */
void debuginfo_close(struct debuginfo *info);
DEFINE_AUTO(debuginfo, debuginfo_close)

/* False if no function covers address. */
bool debuginfo_lookup(struct debuginfo *info, uint64_t address, struct source_stack *out);
/* NULL if unknown. It lasts until the next call. */
const char *debuginfo_file_name(struct debuginfo *info, const struct source_stack *stack,
                                uint32_t file);
/* Appends each address in the stack's function at which the line or the inlining changes. */
void debuginfo_list_changes(struct debuginfo *info, const struct source_stack *stack,
                            address_list *out);
/* Appends the first address of each unit's code. */
void debuginfo_list_units(const struct debuginfo *info, address_list *out);
/*
 * The first error met in the units read so far, which then lack some or all of their functions; or
 * NULL.
 */
const char *debuginfo_first_error(const struct debuginfo *info);
