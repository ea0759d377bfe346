/* Names for ranges of addresses. Seal the table between adding and looking up. */
#pragma once

#include <stdint.h>

#include "elf/elf_file.h"

struct symtab;

struct symtab *symtab_new(void);
/* Accepts NULL. Ends the life of every name that this table returned. */
void symtab_free(struct symtab *tab);
DEFINE_AUTO(symtab, symtab_free)

/* Of several names for one address, that with the highest rank stands. The name is copied. */
void symtab_add(struct symtab *tab, uint64_t address, uint64_t size, const char *name,
                uint32_t rank);
/* Prefers the name that a programmer would call: exported, few underscores, short. 25 bits. */
uint32_t symbol_rank(const GElf_Sym *symbol, const char *name);
/* Adds the functions of .symtab and .dynsym, by link-time address. */
void symtab_add_elf(struct symtab *tab, const struct elf_file *file);
void symtab_seal(struct symtab *tab);

size_t symtab_count(const struct symtab *tab);
struct symbol_extent {
	uint64_t start, size;
};
typedef VEC(struct symbol_extent) extent_list;

typedef void (*name_visitor)(const char *name, struct symbol_extent extent, void *context);
/* Visits the symbols in the order of their addresses. */
void symtab_visit(const struct symtab *tab, name_visitor visit, void *context);
/* Visits the names that lost their address to one of a higher rank. */
void symtab_visit_aliases(const struct symtab *tab, name_visitor visit, void *context);

/*
 * The length of a name without the suffixes that compilers and BOLT give to the parts of a function
 * that they split: .cold, .cold.N, .warm, .eh and .__part.N.
 */
size_t symbol_stem_length(const char *name);

/* The name covering address, or NULL in a gap; never the nearest neighbour. extent may be NULL. */
const char *symtab_lookup(const struct symtab *tab, uint64_t address, struct symbol_extent *extent);
/* Where the first symbol above address begins; UINT64_MAX if none does. */
uint64_t symtab_next_start(const struct symtab *tab, uint64_t address);

typedef bool (*symbol_visitor)(const GElf_Sym *symbol, const char *name, void *context);
/* Visits defined symbols until the visitor returns true, and says whether it did. */
bool elf_file_visit_symbols(const struct elf_file *file, symbol_visitor visit, void *context);
/* Whether it names a function, or a part of one. */
bool symbol_is_code(const GElf_Sym *symbol, const char *name);
/* Whether the file has a symbol of this name, of any type. */
bool elf_file_defines(const struct elf_file *file, const char *name);
