/* The layout of PLT stubs in each instruction set. `code` is a section that lies at `address`. */
#pragma once

#include "base/cursor.h"
#include "base/units.h"
#include "base/vec.h"

/* A larger section is no linker's work, and is not read as a PLT. */
#define MAX_PLT_SIZE (4 * MIB)
/* In either instruction set, stubs begin at least this far apart. */
#define MIN_STUB_SIZE 8

#define PLT_SECTIONS 5
extern const char *const plt_sections[PLT_SECTIONS];

struct stub {
	uint64_t address, size;
	uint64_t slot;  /* the GOT entry that it jumps through, or 0 */
	bool is_shared; /* other stubs lead here: the way to the dynamic loader, or a retpoline */
};
typedef VEC(struct stub) stub_list;

/* Each appends stubs in the order of their addresses. */
void plt_list_x86(struct cursor code, uint64_t address, stub_list *out);
void plt_list_arm64(struct cursor code, uint64_t address, stub_list *out);

/* The depth of code that is not laid out as any known stub. */
#define PLT_UNKNOWN_DEPTH (-1)

/* From address on, the stack pointer is `depth` bytes below the caller's. */
typedef void (*plt_depth_visitor)(uint64_t address, int32_t depth, void *context);

void plt_visit_depths_x86(struct cursor code, uint64_t address, plt_depth_visitor visit,
                          void *context);
void plt_visit_depths_arm64(struct cursor code, uint64_t address, plt_depth_visitor visit,
                            void *context);
