/* Runs the call frame instructions of one function, and turns each state into an unwind rule. */
#pragma once

#include "unwind/unwind_builder.h"

enum cfi_place_kind {
	PLACE_UNCHANGED,
	PLACE_UNDEFINED,
	PLACE_BY_CFA,
	PLACE_BY_FP,
	PLACE_IN_REGISTER,
	PLACE_UNKNOWN,
};

/* Where the caller's value of a register is. */
struct cfi_place {
	enum cfi_place_kind kind;
	int64_t value; /* an offset, or a register */
};

enum cfa_kind {
	CFA_UNKNOWN,
	CFA_PLAIN,
	CFA_STORED,
	CFA_IN_PLT,
};

struct cfi_state {
	enum cfa_kind cfa_kind;
	uint64_t cfa_register;
	int64_t cfa_offset;
	int64_t cfa_addend; /* in a PLT: from where in each entry the stack is a word deeper */
	struct cfi_place followed[FOLLOWED_COUNT], return_address, sp;
};

/* What a CIE says about the functions that refer to it. */
struct cfi_common {
	uint64_t code_factor, return_column;
	int64_t data_factor;
	bool is_signal_frame;
	struct cfi_state initial;
};

/* Sets common->initial. */
void cfi_run_initial(struct cfi_common *common, struct cursor program);
/* Adds the rules of the function that the builder has just begun. */
void cfi_run(const struct cfi_common *common, struct cursor program, uint64_t start, uint64_t size,
             struct unwind_builder *builder);
