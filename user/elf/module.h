/*
 * A module of the kernel is a relocatable file: its sections have no addresses yet, and its jumps,
 * tables and DWARF have holes. This links it as the kernel's loader does, so that everything else
 * can read it like any program.
 */
#pragma once

#include "elf/elf_file.h"

/* Where a linked module's text starts. x86 code needs addresses that fit in 32 signed bits. */
#define MODULE_TEXT UINT64_C(0xffffffffa0000000)

/* Also true of a module's separate debug file. */
bool elf_file_is_module(const struct elf_file *file);
/*
 * Gives a linked copy, held in memory. Each symbol that the module imports gets an address of its
 * own, outside its code. `twin` is NULL, or the linked module whose debug file this is.
 */
struct error *module_link(struct elf_file *file, const struct elf_file *twin, int *linked);
