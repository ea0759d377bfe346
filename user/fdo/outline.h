/*
 * A build as a profile would describe it: its functions under the compiler's names, each with the
 * lines and calls that any copy of it has, inlined or not. So it hardly depends on what was inlined
 * where. It lacks a line of which optimization has left no instruction in any copy.
 */
#pragma once

#include "fdo/positions.h"

struct outline_function {
	uint32_t start_line;
	uint32_t source_name; /* a name, without template arguments; only for C++ from GCC */
	bool wants_calls; /* set by the caller: its code is decoded to find the calls not inlined */
	bool has_lines;   /* DWARF describes it */
	bool lacks_symbol_name; /* GCC's DWARF has only its name in the source */
	bool has_probes, has_symbol;
	bool is_alias; /* its symbol leads to the code of an identical function */
};

/* A function's name, and something about it. */
struct outline_fact {
	uint64_t function, value;
};

struct outline {
	struct line_dialect dialect;
	struct strings names, files;
	VEC(struct outline_function) functions; /* by name */
	/* The checksum of its probes; the base name of its file. */
	TABLE(struct outline_fact) checksums, places;
	/*
	 * A function that it calls, from any line or none; the offset of a line that may call any.
	 */
	TABLE(struct outline_fact) callees, unknown_calls;
	struct positions positions;
	bool has_llvm_code, has_gcc_code;
};

void outline_init(struct outline *outline, struct line_dialect dialect);
void outline_free(struct outline *outline);
/* The index of a name as the dialect has it. */
uint32_t outline_add_name(struct outline *outline, const char *name);

/* Each adds what it says of one binary. Seal the positions after the last. */
struct error *outline_add_symbols(struct outline *outline, const struct image *image);
struct error *outline_add_probes(struct outline *outline, const struct image *image,
                                 bool *has_probes);
/* Fails, naming the flags, if the binary has too little debug information. */
struct error *outline_add_lines(struct outline *outline, struct image *image, struct notes *notes);
