/* The stubs through which code calls other libraries. They have no symbols of their own. */
#pragma once

#include "binary/symtab.h"
#include "binary/unwind_builder.h"

/* Names each stub FUNCTION@plt. */
void plt_add_symbols(struct elf_file *file, struct symtab *tab);
/* For linkers that write no call frame information for the stubs, such as lld. */
void plt_add_rules(struct elf_file *file, struct unwind_builder *builder);
