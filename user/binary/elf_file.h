/*
 * One reading of an ELF file. Sections are copied in as they are asked for, never mapped, so a file
 * that shrinks meanwhile gives an error and not a signal. They are freed when it is closed.
 */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "base/error.h"

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	size_t section_names;
};

/* fd stays the caller's, and must outlive the result. */
struct error *elf_file_open(int fd, struct elf_file **out);
void elf_file_close(struct elf_file *file);
DEFINE_AUTO(elf_file, elf_file_close)

/* The section of this name that has contents in the file, or NULL. header may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* A section's bytes, inflated; empty if there is none. Also finds .debug_x as .zdebug_x. */
struct cursor elf_file_bytes(const struct elf_file *file, const char *name);
bool elf_file_has_dwarf(const struct elf_file *file);
