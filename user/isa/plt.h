/* The stubs through which code calls other libraries. Most have no symbols of their own. */
#pragma once

#include "elf/symtab.h"

/* Names each stub that is bound to a symbol FUNCTION@plt. */
void plt_add_symbols(struct elf_file *file, struct symtab *tab);
/*
 * Names the rest of the PLT, which only views have a use for: FUNCTION@plt for the stub of an ifunc
 * and for the lazy half of an IBT stub, and .plt for the code that stubs share. `debug` is the
 * file's debug file, or NULL.
 */
void plt_add_other_names(struct elf_file *file, const struct elf_file *debug, struct symtab *tab);
/* For a name FUNCTION@plt, the length of FUNCTION; for any other, 0. */
size_t plt_function_length(const char *name);
