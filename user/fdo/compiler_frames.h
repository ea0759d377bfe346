/*
 * The frames at an address, as the compiler sees them when it reads a profile. DWARF describes the
 * finished code, in which functions have since been cloned, split and renamed. It also leaves out
 * the symbol names and first lines of some functions, and a profile is keyed by those.
 */
#pragma once

#include "symbolize/image.h"

struct compiler_frames;

enum frames_status {
	FRAMES_FOUND,
	FRAMES_NO_DEBUG_INFO,
	FRAMES_NO_START_LINE, /* the unit was built with too little debug information */
	FRAMES_NOT_PROFILED,  /* a thunk, assembly or the like, for which the compiler reads no
	                         profile */
};

/* One copy of a function, inlined or not. */
struct compiler_function {
	const char *name;        /* that the compiler looks up; empty if no profile can have it */
	const char *source_name; /* as the source spells it; empty if unknown */
	/* If not NULL, clang passes the function by unless this name is in the profile too. */
	const char *second_name;
	const char *caveat; /* what else the compiler needs to find its counts, or NULL */
	const char *file;   /* where it is defined; empty if unknown */
	uint64_t entry;
	uint32_t id; /* counts from 0 in each compiler_frames */
	uint32_t start_line;
	bool is_local;
	/* False where GCC's DWARF has only the name in the source, or one for several variants. */
	bool has_symbol_name;
	bool is_inlined_part; /* see struct function_details */
};

/* The image and the debuginfo must outlive the result. */
struct compiler_frames *compiler_frames_new(const struct image *image, struct debuginfo *info);
/* Accepts NULL. Ends the life of every name that was returned. */
void compiler_frames_free(struct compiler_frames *frames);

/* As debuginfo_lookup, but with the compiler's frames, names and start lines. */
enum frames_status compiler_frames_find(struct compiler_frames *frames, uint64_t address,
                                        struct source_stack *out);
/* The function of a frame that was found. */
struct compiler_function compiler_frames_function(struct compiler_frames *frames,
                                                  const struct source_stack *stack,
                                                  const struct source_frame *frame);
/* The same, but it does not remember the answer, for a caller that asks about each frame once. */
struct compiler_function compiler_frames_describe(struct compiler_frames *frames,
                                                  const struct source_stack *stack,
                                                  const struct source_frame *frame);
/* The function that a call to address is a call of. False if that is unknown. */
bool compiler_frames_callee(struct compiler_frames *frames, uint64_t address,
                            struct compiler_function *out);

/* Whether a stack from debuginfo_lookup was built with enough debug information for a profile. */
bool source_stack_is_usable(const struct source_stack *stack);
