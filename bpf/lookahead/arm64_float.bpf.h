/*
 * arm64's scalar floating point. Only the moves between registers are modelled. For the rest, what
 * matters is which register becomes unknown: a vector, a general one, or the flags.
 */
#pragma once

#include "lookahead/arm64_operands.bpf.h"

/* fmov copies 4, 8 or 2 bytes, or else the upper half of a vector. */
#define TYPE_UPPER_HALF 2

static __always_inline __u64 float_size(__u64 type)
{
	return type == 0 ? 4 : type == 3 ? 2 : 8;
}

/* fmov to or from a general register. */
static __always_inline int move_float_bits(struct machine *machine, __u64 code)
{
	__u64 type = field(code, 23, 22), size = float_size(type);
	__u64 at = type == TYPE_UPPER_HALF ? 8 : 0;

	if (!bit(code, 16))
		return write_register(machine, rd_of(code),
		                      element_in(vector_at(machine, rn_of(code)), at, size), 64);

	struct word word = word_masked(read_register(machine, rn_of(code)), low_bits(8 * size));

	if (!at)
		return write_scalar(machine, rd_of(code), word);
	set_word_in(vector_at(machine, rd_of(code)), 1, word);
	return GOES_ON;
}

/* Between floating point and an integer or, if bit 21 is clear, a fixed-point number. */
static __always_inline int convert(struct machine *machine, __u64 code)
{
	__u64 rmode = field(code, 20, 19), opcode = field(code, 18, 16);

	if (opcode >= 6 && bit(code, 21) && rmode == (field(code, 23, 22) == TYPE_UPPER_HALF))
		return move_float_bits(machine, code);
	if (rmode == 0 && opcode / 2 == 1) { /* scvtf and ucvtf */
		forget_vector(machine, rd_of(code));
		return GOES_ON;
	}
	if (field(code, 31, 16) == 0x1e7e) /* fjcvtzs */
		machine->flags = UNKNOWN_WORD;
	else if (opcode >= (rmode == 0 ? 6 : 2))
		return END_UNSUPPORTED;
	return write_register(machine, rd_of(code), UNKNOWN_WORD, operand_bits(code));
}

VERIFIED_ONCE int execute_float(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code;

	if (!bit(code, 24)) {
		if (!bit(code, 21) || !field(code, 15, 10))
			return convert(machine, code);
		if (field(code, 13, 10) == 8 || field(code, 11, 10) == 1) { /* fcmp and fccmp */
			machine->flags = UNKNOWN_WORD;
			return GOES_ON;
		}
		if (field(code, 20, 10) == 0x10) /* fmov */
			return write_scalar(machine, rd_of(code),
			                    element_in(vector_at(machine, rn_of(code)), 0,
			                               float_size(field(code, 23, 22))));
	}
	forget_vector(machine, rd_of(code));
	return GOES_ON;
}
