/* Unwind rules for PLT stubs and thunks, for which most linkers write no call frame information. */
#pragma once

#include "unwind/unwind_builder.h"

/* May drop the file's copies. */
void plt_rules_add(struct elf_file *file, struct unwind_builder *builder);
