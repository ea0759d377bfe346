/*
 * Finds the code of a function whose symbol has no size, by following its jumps from the entry.
 * What comes after a function may be another that has no symbol, so code is left out where in
 * doubt.
 */
#pragma once

#include "elf/sizeless.h"
#include "elf/symtab.h"

struct reach_setup {
	struct elf_file *file;
	const struct symtab *sized;
	const struct sizeless_symbols *sizeless;
};

/* Replaces out with the parts of `range` that belong to the function at its start, in order. */
void reach_find(const struct reach_setup *setup, struct symbol_extent range, extent_list *out);
