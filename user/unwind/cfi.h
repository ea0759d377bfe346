/*
 * Unwind rules from call frame information. libdw answers for one address at a time, by running the
 * function's program from its start; a whole table needs each program run once.
 */
#pragma once

#include "elf/symtab.h"
#include "unwind/unwind_builder.h"

/* These add a section's rules. Damage ends the reading early. */
void cfi_add_eh_frame(struct elf_file *file, struct unwind_builder *builder);
void cfi_read_debug_frame(struct cursor section, struct unwind_builder *builder);
/* A new copy of the file's .eh_frame, and its address. Empty if there is none. */
struct cursor cfi_find_eh_frame(struct elf_file *file, uint64_t *address);
/* Appends the code that each FDE of an .eh_frame describes, and runs none of their programs. */
void cfi_list_functions(struct cursor section, uint64_t address, extent_list *out);
