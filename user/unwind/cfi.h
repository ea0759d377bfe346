/*
 * Unwind rules from call frame information. libdw answers for one address at a time, by running the
 * function's program from its start; a whole table needs each program run once.
 */
#pragma once

#include "elf/symtab.h"
#include "unwind/unwind_builder.h"

/* address is that of the section. Damage ends the reading early. */
void cfi_read_eh_frame(struct cursor section, uint64_t address, struct unwind_builder *builder);
void cfi_read_debug_frame(struct cursor section, struct unwind_builder *builder);
/* Where .eh_frame is, by the .eh_frame_hdr at address; 0 if that does not say. */
uint64_t cfi_locate_eh_frame(struct cursor header, uint64_t address);
/* A new copy of the file's .eh_frame, and its address. Empty if there is none. */
struct cursor cfi_find_eh_frame(struct elf_file *file, uint64_t *address);
/* Adds the rules of the file's .eh_frame. Damage ends the reading early. */
void cfi_add_eh_frame(struct elf_file *file, struct unwind_builder *builder);
/* Appends the code that each FDE of an .eh_frame describes, and runs none of their programs. */
void cfi_list_functions(struct cursor section, uint64_t address, extent_list *out);
