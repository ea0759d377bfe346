/*
 * An arm64 branch reaches 128 MiB. For one that has to go further, the linker puts a thunk (or
 * veneer) among the functions. It has no unwind rule, and from gold or once stripped, no symbol.
 */
#pragma once

#include "elf/elf_file.h"

struct thunk {
	uint64_t address, size, target;
};
typedef VEC(struct thunk) thunk_list;

/*
 * Appends all code that has the form of one, which may also be the end of a function. Unless the
 * file's code is spread wide enough to need thunks, nothing is read. Drops the file's copies.
 */
void thunks_list(struct elf_file *file, thunk_list *out);
