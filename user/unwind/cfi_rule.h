/* The state of a function's call frame instructions at one address, and its unwind rule. */
#pragma once

#include "unwind/unwind_builder.h"

enum cfi_place_kind {
	PLACE_UNCHANGED,
	PLACE_UNDEFINED,
	PLACE_BY_CFA,
	PLACE_BY_REGISTER, /* at an offset from `base` */
	PLACE_IN_REGISTER, /* in `base` */
	PLACE_STALE,       /* still saved, or restored by now */
	PLACE_UNKNOWN,
};

/* Where the caller's value of a register is. */
struct cfi_place {
	enum cfi_place_kind kind;
	uint32_t base;
	int64_t offset;
};

enum cfa_kind {
	CFA_UNKNOWN,
	CFA_PLAIN,   /* register + offset */
	CFA_STORED,  /* *(register + offset) + addend */
	CFA_INDEXED, /* *(sp + offset + 8 * register) + addend */
	CFA_IN_PLT,
};

struct cfi_state {
	enum cfa_kind cfa_kind;
	uint64_t cfa_register;
	int64_t cfa_offset;
	int64_t plain_offset; /* the last that was given without an expression */
	int64_t cfa_addend;   /* in a PLT: from where in each entry the stack is a word deeper */
	struct cfi_place return_address, sp;
	/* The followed registers, and then the pushed ones; see unwind_abi.h. */
	struct cfi_place saved[FOLLOWED_COUNT + PUSHED_COUNT];
};

/* RULE_UNKNOWN if no rule can say it. A saved register that none can find is marked as lost. */
struct unwind_rule cfi_rule_of(const struct cfi_state *state, uint64_t return_column);
