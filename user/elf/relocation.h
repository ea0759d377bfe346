/* The static relocations of x86-64 and arm64 that control flow, tables and DWARF depend on. */
#pragma once

#include <elf.h>

#include "base/cursor.h"

/*
 * Patches a writable copy of the section that lies at `address`. `symbol` is the address of the
 * relocation's symbol. Other types of relocation, and those outside the section, are ignored.
 */
void relocation_apply(uint32_t machine, const Elf64_Rela *relocation, uint64_t symbol,
                      struct cursor section, uint64_t address);
