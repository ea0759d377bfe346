/* Unwind rules for PLT stubs, for which linkers such as lld write no call frame information. */
#pragma once

#include "unwind/unwind_builder.h"

void plt_rules_add(struct elf_file *file, struct unwind_builder *builder);
