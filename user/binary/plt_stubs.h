/* What plt.c needs to know about each instruction set. `code` is a section that lies at `address`.
 */
#pragma once

#include "binary/unwind_builder.h"

struct stub {
	uint64_t slot; /* that it jumps through */
	uint64_t address, size;
};
typedef VEC(struct stub) stub_list;

void plt_list_x86(struct cursor code, uint64_t address, stub_list *out);
void plt_list_arm64(struct cursor code, uint64_t address, stub_list *out);
/* These add the rules of the section that the builder has just begun. */
void plt_describe_x86(struct cursor code, uint64_t address, struct unwind_builder *builder);
void plt_describe_arm64(struct cursor code, uint64_t address, struct unwind_builder *builder);
