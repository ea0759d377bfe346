/* The table of functions (pclntab) that Go 1.18 and later leave even in a stripped binary. */
#pragma once

#include "binary/symtab.h"
#include "binary/unwind_builder.h"

struct go_table {
	struct cursor names, values, functions;
	uint64_t count;
	uint64_t text;    /* the address that entries count from */
	uint64_t quantum; /* the unit of code sizes */
	size_t flags_at;  /* in a function's record */
};

/* False if the file has no such table, or does not say where its text begins. */
bool go_table_find(struct elf_file *file, const struct identity *code, struct go_table *out);
/* False if bytes do not begin with such a table. */
bool go_table_parse(struct cursor bytes, struct go_table *out);
void go_table_add_symbols(const struct go_table *table, struct symtab *tab);
void go_table_add_rules(const struct go_table *table, struct unwind_builder *builder);
