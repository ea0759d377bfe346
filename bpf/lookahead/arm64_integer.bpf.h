/* arm64's data processing on general registers. */
#pragma once

#include "lookahead/arm64_signatures.bpf.h"

static __always_inline int write_result(struct machine *machine, __u64 code, struct word result)
{
	return write_register(machine, rd_of(code), result, operand_bits(code));
}

/* Inverts every bit if `inverts` is 1. */
static __always_inline struct word inverted_if(struct word word, __u64 inverts)
{
	return word_xor(word, known(-inverts));
}

/* Bit 30 makes it a subtraction. */
static __always_inline struct outcome sum_or_difference(__u64 code, struct word a, struct word b)
{
	return add_with_carry(a, inverted_if(b, bit(code, 30)), known(bit(code, 30)),
	                      operand_bits(code));
}

/* Bit 29 asks for flags. `may_be_sp` says what Rd 31 is if it does not. */
static __always_inline int add_or_subtract(struct machine *machine, __u64 code, struct word a,
                                           struct word b, bool may_be_sp)
{
	if (bit(code, 29)) {
		struct outcome outcome = sum_or_difference(code, a, b);

		machine->flags = outcome.flags;
		return write_result(machine, code, outcome.result);
	}

	struct word result = sum_or_difference(code, a, b).result;

	return may_be_sp ? write_register_or_sp(machine, rd_of(code), result, operand_bits(code))
	                 : write_result(machine, code, result);
}

/* and, orr, eor and ands. */
static __always_inline int combine_bits(struct machine *machine, __u64 code, struct word b,
                                        bool may_be_sp)
{
	struct word a = read_register(machine, rn_of(code));
	__u64 opc = field(code, 30, 29);
	struct word result = opc == 1 ? word_or(a, b) : opc == 2 ? word_xor(a, b) : word_and(a, b);

	if (opc == 3)
		machine->flags = flags_of(result, operand_bits(code));
	else if (may_be_sp)
		return write_register_or_sp(machine, rd_of(code), result, operand_bits(code));
	return write_result(machine, code, result);
}

/*
 * The immediate of a logical instruction: a run of ones, rotated within an element of 2 to 64 bits,
 * which is repeated. The element's size is the highest set bit of N:~imms. 0 if it is not valid.
 */
static __always_inline __u64 bitmask_immediate(__u64 code)
{
	__u64 imms = field(code, 15, 10), size = bit(code, 22) << 6 | (imms ^ 63);

	size |= size >> 1;
	size |= size >> 2;
	size |= size >> 4;
	size -= size >> 1;

	__u64 ones = (imms & (size - 1)) + 1;

	if (ones >= size || size > operand_bits(code))
		return 0;
	return word_rotated_right(known(replicated(low_bits(ones), size)), field(code, 21, 16), 64)
	        .value;
}

/* movn, movz and movk. */
static __always_inline int move_wide(struct machine *machine, __u64 code)
{
	__u64 opc = field(code, 30, 29), shift = 16 * field(code, 22, 21);
	struct word result = known(field(code, 20, 5) << shift);

	if (opc == 1 || shift >= operand_bits(code))
		return END_UNSUPPORTED;
	if (opc == 0)
		result = word_not(result);
	else if (opc == 3)
		result = word_merged(read_register(machine, rd_of(code)), result,
		                     0xffffULL << shift);
	return write_result(machine, code, result);
}

/* sbfm, bfm and ubfm, which are also the shifts by a constant and the extensions. */
static __always_inline int move_bitfield(struct machine *machine, __u64 code)
{
	__u64 opc = field(code, 30, 29), immr = field(code, 21, 16), imms = field(code, 15, 10);
	__u64 bits = operand_bits(code), mask = low_bits(imms + 1);
	struct word result = read_register(machine, rn_of(code));

	if (opc == 3 || bit(code, 22) != bit(code, 31) || (immr | imms) >= bits)
		return END_UNSUPPORTED;
	result = opc == 0 ? word_extended(result, imms + 1) : word_masked(result, mask);
	if (imms < immr) {
		result = word_shifted_left(result, bits - immr);
		mask <<= bits - immr;
	} else {
		result = opc == 0 ? word_shifted_signed(result, immr, 64)
		                  : word_shifted_right(result, immr);
		mask >>= immr;
	}
	if (opc == 1)
		result = word_merged(read_register(machine, rd_of(code)), result, mask);
	return write_result(machine, code, result);
}

/* extr takes its bits from Rn and Rm side by side. */
static __always_inline int extract(struct machine *machine, __u64 code)
{
	__u64 lowest = field(code, 15, 10), bits = operand_bits(code);

	if (field(code, 30, 29) || bit(code, 21) || bit(code, 22) != bit(code, 31) ||
	    lowest >= bits)
		return END_UNSUPPORTED;
	return write_result(
		machine, code,
		word_merged(word_shifted_left(read_register(machine, rn_of(code)), bits - lowest),
	                    word_shifted_right(read_register(machine, rm_of(code)), lowest),
	                    low_bits(bits - lowest)));
}

/* adr, and adrp, which counts in units of 4096 bytes. */
static __always_inline __u64 relative_address(__u64 ip, __u64 code)
{
	__u64 offset = signed_field(code, 23, 5) << 2 | field(code, 30, 29);
	__u64 shift = 12 * bit(code, 31);

	return ((ip >> shift) + offset) << shift;
}

VERIFIED_ONCE int execute_with_immediate(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code, mask;

	switch (field(code, 25, 23)) {
	case 0:
	case 1:
		return write_register(machine, rd_of(code),
		                      known(relative_address(machine->ip, code)), 64);
	case 2:
		return add_or_subtract(machine, code, *register_at(machine, rn_of(code)),
		                       known(field(code, 21, 10) << 12 * bit(code, 22)), true);
	case 4:
		mask = bitmask_immediate(code);
		return mask ? combine_bits(machine, code, known(mask), true) : END_UNSUPPORTED;
	case 5:
		return move_wide(machine, code);
	case 6:
		return move_bitfield(machine, code);
	case 7:
		return extract(machine, code);
	default:
		return END_UNSUPPORTED;
	}
}

/* The types are lsl, lsr, asr and ror. */
static __always_inline struct word shifted(struct word word, __u64 type, __u64 count, __u64 bits)
{
	if (type == 0)
		return word_shifted_left(word, count);
	if (type == 1)
		return word_shifted_right(word_masked(word, low_bits(bits)), count);
	return type == 2 ? word_shifted_signed(word, count, bits)
	                 : word_rotated_right(word, count, bits);
}

/* Logic, addition and subtraction, whose second operand is a shifted or an extended register. */
VERIFIED_ONCE int execute_with_register(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code;
	__u64 type = field(code, 23, 22), count = field(code, 15, 10);

	if (bit(code, 24) && bit(code, 21)) {
		if (type || count % 8 > 4)
			return END_UNSUPPORTED;
		return add_or_subtract(machine, code, *register_at(machine, rn_of(code)),
		                       extended_register(machine, code, count % 8), true);
	}
	if (count >= operand_bits(code) || (bit(code, 24) && type == 3))
		return END_UNSUPPORTED;

	struct word b =
		shifted(read_register(machine, rm_of(code)), type, count, operand_bits(code));

	if (bit(code, 24))
		return add_or_subtract(machine, code, read_register(machine, rn_of(code)), b,
		                       false);
	return combine_bits(machine, code, inverted_if(b, bit(code, 21)), false);
}

/* adc and sbc. */
static __always_inline int add_carrying(struct machine *machine, __u64 code)
{
	if (field(code, 15, 10))
		return END_UNSUPPORTED;

	struct outcome outcome = add_with_carry(
		read_register(machine, rn_of(code)),
		inverted_if(read_register(machine, rm_of(code)), bit(code, 30)),
		word_masked(word_shifted_right(machine->flags, 1), 1), operand_bits(code));

	if (bit(code, 29))
		machine->flags = outcome.flags;
	return write_result(machine, code, outcome.result);
}

/* ccmn and ccmp. If the condition fails, the flags are those in the instruction. */
static __always_inline int compare_if(struct machine *machine, __u64 code)
{
	if (!bit(code, 29) || bit(code, 10) || bit(code, 4))
		return END_UNSUPPORTED;

	struct word b = bit(code, 11) ? known(rm_of(code)) : read_register(machine, rm_of(code));
	struct word flags = sum_or_difference(code, read_register(machine, rn_of(code)), b).flags;

	machine->flags = word_chosen(condition_holds(machine, field(code, 15, 12)), flags,
	                             known(code & ALL_FLAGS));
	return GOES_ON;
}

/* csel, csinc, csinv and csneg. */
static __always_inline int select_register(struct machine *machine, __u64 code)
{
	if (bit(code, 29) || bit(code, 11))
		return END_UNSUPPORTED;

	struct word b = inverted_if(read_register(machine, rm_of(code)), bit(code, 30));

	if (bit(code, 10))
		b = word_sum(b, known(1));
	return write_result(machine, code,
	                    word_chosen(condition_holds(machine, field(code, 15, 12)),
	                                read_register(machine, rn_of(code)), b));
}

/* What takes the flags as an input. */
VERIFIED_ONCE int execute_with_flags(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code;

	switch (field(code, 23, 21)) {
	case 0:
		return add_carrying(machine, code);
	case 2:
		return compare_if(machine, code);
	case 4:
		return select_register(machine, code);
	default:
		return END_UNSUPPORTED;
	}
}

VERIFIED_ONCE int execute_multiplication(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code, form = field(code, 22, 21);
	struct word a = read_register(machine, rn_of(code)),
		    b = read_register(machine, rm_of(code));
	bool is_signed = !bit(code, 23);

	if (field(code, 30, 29) || form == 3 || (form == 0 ? !is_signed : !bit(code, 31)))
		return END_UNSUPPORTED;
	if (form == 2) /* smulh and umulh */
		return write_result(
			machine, code,
			derived(high_product(a.value, b.value, is_signed), a.unknown | b.unknown));
	if (form == 1) { /* 32 bits by 32, to give 64 */
		a = is_signed ? word_extended(a, 32) : word_masked(a, low_bits(32));
		b = is_signed ? word_extended(b, 32) : word_masked(b, low_bits(32));
	}

	__u64 product = bit(code, 15) ? -(a.value * b.value) : a.value * b.value;

	return write_result(machine, code,
	                    word_sum(read_register(machine, field(code, 14, 10)),
	                             derived(product, a.unknown | b.unknown)));
}

/* Dividing by 0 gives 0. */
static __always_inline struct word divided(struct word a, struct word b, bool is_signed, __u64 bits)
{
	a = is_signed ? word_extended(a, bits) : word_masked(a, low_bits(bits));
	b = is_signed ? word_extended(b, bits) : word_masked(b, low_bits(bits));
	return derived(b.value ? quotient(a.value, b.value, is_signed) : 0, a.unknown | b.unknown);
}

VERIFIED_ONCE int execute_with_two_sources(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code;
	__u64 opcode = field(code, 15, 10), bits = operand_bits(code);
	struct word a = read_register(machine, rn_of(code)),
		    b = read_register(machine, rm_of(code));

	if (bit(code, 29))
		return END_UNSUPPORTED;
	if (opcode / 4 == 2) { /* a shift by a register */
		a = shifted(a, opcode % 4, b.value & (bits - 1), bits);
		a.unknown |= spread(b.unknown & (bits - 1));
		return write_result(machine, code, a);
	}
	if (opcode / 2 == 1) /* udiv and sdiv */
		return write_result(machine, code, divided(a, b, opcode % 2, bits));
	if (opcode == 12 || opcode / 8 == 2) /* pacga and crc32 */
		return write_result(machine, code, UNKNOWN_WORD);
	return END_UNSUPPORTED;
}

/* Exchanges each group of `bits` bits, that `lower` marks, with the one above it. */
static __always_inline struct word neighbours_swapped(struct word word, __u64 bits, __u64 lower)
{
	return word_merged(word_shifted_left(word, bits), word_shifted_right(word, bits), lower);
}

static __always_inline struct word bits_reversed(struct word word, __u64 bits)
{
	word = neighbours_swapped(word, 1, EACH_BYTE(0x55));
	word = neighbours_swapped(word, 2, EACH_BYTE(0x33));
	return word_byte_swapped(neighbours_swapped(word, 4, EACH_BYTE(0x0f)), bits);
}

VERIFIED_ONCE int execute_with_one_source(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code;
	__u64 opcode = field(code, 15, 10), bits = operand_bits(code);
	struct word word = read_register(machine, rn_of(code));

	/* In turn: four kinds of pac, four of aut, those eight without a modifier, and xpac. */
	if (field(code, 31, 16) == 0xdac1 && opcode < 18)
		return change_signature(machine, rd_of(code), opcode < 16 && opcode % 8 < 4);
	if (bit(code, 29) || rm_of(code) || opcode > 5)
		return END_UNSUPPORTED;
	if (opcode == 1) { /* rev16 */
		word = neighbours_swapped(word, 8, 0x00ff00ff00ff00ff);
	} else if (opcode == 2) { /* rev32 */
		word = word_rotated_right(word_byte_swapped(word, 64), 32, 64);
	} else if (opcode == 3) { /* rev */
		word = word_byte_swapped(word, 64);
	} else { /* rbit, clz and cls */
		if (opcode == 5)
			word = word_or(word_xor(word, word_shifted_left(word, 1)), known(1));
		word = bits_reversed(word, bits);
		if (opcode)
			word = trailing_zeros(word, bits);
	}
	return write_result(machine, code, word);
}
