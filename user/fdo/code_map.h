/*
 * The functions of a binary, each with the parts that a compiler or BOLT split off, such as f.cold.
 * A function is known by the index of the piece that has its entry.
 */
#pragma once

#include "base/table.h"
#include "elf/symtab.h"

/* The code of one symbol. Pieces do not overlap: a symbol inside another has none. */
struct piece {
	uint64_t start, size;
	const char *name;
	/* The rest is only known once code_map_function has been asked about the piece. */
	uint32_t function;
	uint32_t next_part; /* of that function, or NOT_FOUND */
	bool is_part; /* no call enters it; if its function was not found, it stands for one */
	uint32_t family;
};

struct code_map {
	struct elf_file *file;
	const struct symtab *symbols;
	VEC(struct piece) pieces; /* in the order of addresses */
	/* A family is the pieces whose names differ only in the suffixes of parts. */
	VEC(struct family) families;
};

/* The file and the symbols must outlive the map. */
void code_map_init(struct code_map *map, struct elf_file *file, const struct symtab *symbols);
void code_map_free(struct code_map *map);

/* The piece that has this address, or NOT_FOUND. */
uint32_t code_map_piece(const struct code_map *map, uint64_t address);
/* The function that has this address in any of its parts, or NOT_FOUND. It may decode them. */
uint32_t code_map_function(struct code_map *map, uint64_t address);
/* The function whose entry is exactly here, or NOT_FOUND. */
uint32_t code_map_entry(struct code_map *map, uint64_t address);
/* Replaces out with the function's code: first the piece with the entry, and then its parts. */
void code_map_list_parts(const struct code_map *map, uint32_t function, extent_list *out);
