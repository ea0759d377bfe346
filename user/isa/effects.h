/*
 * What one instruction does to the general registers and to memory, in terms that are the same for
 * x86-64 and arm64. It is exact for the instructions that make frames and read jump tables. Of any
 * other it tells only what is overwritten. Registers have DWARF's numbers.
 */
#pragma once

#include "isa/decode.h"
#include "unwind_abi.h"

/* For a value that an instruction holds only while it runs. */
#define REGISTER_SCRATCH REGISTER_COUNT
/* As a term of a sum it is 0, and as a value to store it is unknown. */
#define NO_REGISTER 0xff
#define MAX_OPERATIONS 4
#define MIN_INSTRUCTION_SIZE (IS_ARM64 ? 4 : 1)
#define MAX_INSTRUCTION_SIZE 15

/* "The sum" is base + (index << shift) + offset. */
enum operation_kind {
	OPERATION_SUM,        /* subject = the sum */
	OPERATION_ADDRESS,    /* subject = offset, which is the low half of an address */
	OPERATION_DIFFERENCE, /* subject = base - (index << shift) */
	OPERATION_NARROW,     /* subject = the low `size` bytes of base */
	OPERATION_MASK,       /* subject = base & offset */
	OPERATION_INSERT,     /* the `size` bytes of subject from bit `shift` on = offset */
	OPERATION_LOAD,       /* subject = the `size` bytes at the sum */
	OPERATION_STORE,      /* the `size` bytes at the sum = subject */
	OPERATION_COMPARE,    /* base with index, or else with offset */
};

struct operation {
	uint8_t kind, subject, base, index, shift;
	bool is_signed; /* how the index, or the value that is loaded, is extended */
	uint16_t size;
	uint32_t offset;
};

/* When a branch is taken. The orders are unsigned. */
enum condition {
	CONDITION_OTHER,
	CONDITION_EQUAL,
	CONDITION_NOT_EQUAL,
	CONDITION_BELOW,
	CONDITION_NOT_BELOW,
	CONDITION_ABOVE,
	CONDITION_NOT_ABOVE,
};

struct effects {
	uint64_t target;    /* of a direct jump, branch or call; else 0 */
	uint64_t reference; /* another address that an x86 instruction may name; else 0 */
	uint64_t clobbered; /* a bit for each register that is unknown after the operations */
	uint8_t size, transfer, condition;
	uint8_t through; /* after the operations, it holds where an indirect jump or return leads */
	bool is_padding, is_system_call, sets_flags;
	bool is_relative; /* the reference counts from the instruction, so it is no mere number */
	uint8_t count;
	struct operation operations[MAX_OPERATIONS];
};

/*
 * False if the bytes begin with no instruction. With is_brief, which is faster, only `size`,
 * `transfer`, `target`, `reference`, `is_relative` and `is_padding` can be relied on.
 */
bool effects_of_x86(struct cursor bytes, uint64_t address, bool is_brief, struct effects *out);
bool effects_of_arm64(struct cursor bytes, uint64_t address, struct effects *out);

/* For the machine that this build unwinds. */
static inline bool effects_of(struct cursor bytes, uint64_t address, bool is_brief,
                              struct effects *out)
{
	return IS_ARM64 ? effects_of_arm64(bytes, address, out)
	                : effects_of_x86(bytes, address, is_brief, out);
}

/* For the decoders: appends an operation on base and offset. They may then fill in the rest. */
static inline struct operation *effects_add(struct effects *effects, enum operation_kind kind,
                                            uint8_t subject, uint8_t base, int64_t offset)
{
	struct operation *added = &effects->operations[effects->count++];

	*added = (struct operation){ .kind = kind,
		                     .subject = subject,
		                     .base = base,
		                     .index = NO_REGISTER,
		                     .size = sizeof(uint64_t),
		                     .offset = (uint32_t)offset };
	return added;
}
