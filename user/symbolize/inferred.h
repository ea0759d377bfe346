/*
 * What a file's code and unwind rules tell beyond its sized symbols: names for the functions whose
 * symbols have no size, for the PLT and for thunks, and where unnamed functions begin. These are
 * for views. The compiler formats go by the sized symbols alone.
 */
#pragma once

#include "elf/sizeless.h"
#include "elf/symtab.h"

/* Begins zeroed, and is then empty. */
struct inferred {
	struct symtab *names;
	extent_list functions; /* by unwind rules, in order; without those that a symbol covers */
	bool has_code;      /* else the file is a debug file, and names reach to the next symbol */
	bool is_over_limit; /* some names were left out */
	struct charge charge;
};

/* Replaces out. `debug` is the file's debug file, or NULL. `sized` must be sealed. */
void inferred_read(struct inferred *out, struct elf_file *file, const struct elf_file *debug,
                   const struct symtab *sized, const struct sizeless_symbols *sizeless);
void inferred_free(struct inferred *inferred);

/* As symtab_lookup. */
const char *inferred_name(const struct inferred *inferred, uint64_t address,
                          struct symbol_extent *extent);
/* The function around an address that has no sized symbol; NULL if no unwind rule covers it. */
const struct symbol_extent *inferred_function(const struct inferred *inferred, uint64_t address);
