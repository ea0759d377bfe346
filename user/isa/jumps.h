/* Where the jumps and branches of decoded code lead, also through jump tables. */
#pragma once

#include "isa/decode.h"

struct jump {
	uint64_t from, to; /* `to` is 0 if it is unknown */
};
typedef VEC(struct jump) jump_list;

/*
 * Appends at least one jump for each instruction that jumps, and settles the list. A table is read
 * for as long as it leads to these instructions. `entry` is where the function begins.
 */
void jumps_list(struct elf_file *file, const instruction_list *code, uint64_t entry,
                jump_list *out);
/* Sorts by `from` and then `to`, and keeps one of those that are alike. */
void jumps_settle(jump_list *jumps);
