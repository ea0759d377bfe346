/* The stubs through which code calls other libraries. They have no symbols of their own. */
#pragma once

#include "elf/symtab.h"

/* Names each stub FUNCTION@plt. */
void plt_add_symbols(struct elf_file *file, struct symtab *tab);
/* For such a name, the length of FUNCTION; for any other, 0. */
size_t plt_function_length(const char *name);
