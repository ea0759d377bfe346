/* The functions whose counts are estimated: those that are known to have run. */
#pragma once

#include "fdo/block_counts.h"
#include "fdo/code_map.h"

struct live_function {
	uint32_t piece; /* its name in the code map */
	uint64_t start;
	struct block_counts counts;
	double samples; /* in itself, of those whose stack has a caller */
	double entries, entry_evidence;
};

struct function_set {
	struct code_map map;
	const struct traces *traces;
	VEC(struct live_function *) all;
	struct live_function **by_piece;
	bool *is_tried; /* by piece; a function that cannot be decoded is tried only once */
};

/* Reads every function that was on a stack or in a trace, and places its samples. */
void function_set_init(struct function_set *set, const struct observed *observed,
                       struct elf_file *file, const struct symtab *symbols);
void function_set_free(struct function_set *set);
/* The function that has this address, which is read if need be. NULL if none can be decoded. */
struct live_function *function_set_add(struct function_set *set, uint64_t address);
/* NULL if the set has no function with this address. */
struct live_function *function_set_find(const struct function_set *set, uint64_t address);

/* The instruction that covers address, or NULL. Accepts a function that is NULL. */
const struct instruction *function_instruction(const struct live_function *function,
                                               uint64_t address);
/* Estimates its counts from its samples and its hints, and then forgets the hints. */
void function_estimate(struct live_function *function);
