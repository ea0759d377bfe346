/* Runs the call frame instructions of one function, and turns each state into an unwind rule. */
#pragma once

#include "unwind/callees.h"
#include "unwind/cfi_rule.h"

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
             struct callees *callees, struct unwind_builder *builder);
