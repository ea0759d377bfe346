/*
 * arm64's Advanced SIMD. The moves are modelled, and what string functions and population counts
 * use. Any other instruction writes only Vd, and makes that unknown.
 *
 * Bit 30, Q, says whether an instruction works on both halves of its registers, or on the lower.
 */
#pragma once

#include "lookahead/arm64_operands.bpf.h"

#define EVEN_BYTES 0x00ff00ff00ff00ffULL

static __always_inline struct word half_of(struct machine *machine, __u64 number, __u64 half)
{
	return word_in(vector_at(machine, number), half);
}

static __always_inline int forget_result(struct machine *machine, __u64 code)
{
	forget_vector(machine, rd_of(code));
	return GOES_ON;
}

/* Vd may also be an input, so a result is first put together in machine.data. */
static __always_inline int write_halves(struct machine *machine, __u64 code)
{
	return write_vector(machine, rd_of(code), word_in(&machine->data, 0),
	                    word_in(&machine->data, 1), bit(code, 30));
}

/* dup, ins, smov and umov. The lowest set bit of imm5 is the size, and those above it the lane. */
VERIFIED_ONCE int copy_element(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code, imm5 = rm_of(code), imm4 = field(code, 14, 11);
	__u64 size = imm5 & -imm5, at = (imm5 - size) / 2, q = bit(code, 30);
	bool is_between_lanes = bit(code, 29);
	struct word element = element_in(vector_at(machine, rn_of(code)),
	                                 is_between_lanes ? imm4 & -size : at, size);

	if (!is_between_lanes && (imm4 == 1 || imm4 == 3))
		element = read_register(machine, rn_of(code));
	if (is_between_lanes || imm4 == 3) { /* ins */
		set_element_in(vector_at(machine, rd_of(code)), at, size, element);
		return GOES_ON;
	}
	if (bit(code, 28)) /* dup to a scalar */
		return write_scalar(machine, rd_of(code), element);
	if (imm4 <= 1) { /* dup */
		element = word_replicated(element, 8 * size);
		return write_vector(machine, rd_of(code), element, element, q);
	}
	if (imm4 == 5) /* smov */
		return write_register(machine, rd_of(code), word_extended(element, 8 * size),
		                      32 << q);
	return imm4 == 7 ? write_register(machine, rd_of(code), element, 64) : END_UNSUPPORTED;
}

/* What `cmode`, up to 14, makes of an 8-bit immediate. */
static __always_inline __u64 expanded_immediate(__u64 code, __u64 cmode)
{
	__u64 imm8 = field(code, 18, 16) << 5 | field(code, 9, 5);

	if (cmode < 8)
		return replicated(imm8 << cmode / 2 * 8, 32);
	if (cmode < 12)
		return replicated(imm8 << (cmode & 2) * 4, 16);
	if (cmode < 14) /* ones are shifted in */
		return replicated(((imm8 + 1) << (cmode - 11) * 8) - 1, 32);
	/* Each bit may stand for a byte. */
	return bit(code, 29) ? nonzero_bytes(EACH_BYTE(imm8) & 0x8040201008040201)
	                     : EACH_BYTE(imm8);
}

/* movi, mvni, orr and bic. */
VERIFIED_ONCE int execute_vector_immediate(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code, cmode = field(code, 15, 12);

	if (cmode == 15) /* fmov */
		return forget_result(machine, code);

	__u64 mask = expanded_immediate(code, cmode);
	struct word immediate = known(bit(code, 29) && cmode < 14 ? ~mask : mask);

	if (cmode >= 12 || cmode % 2 == 0)
		mask = ~0ULL;
	for (int half = 0; half < 2; half++)
		set_word_in(&machine->data, half,
		            word_merged(half_of(machine, rd_of(code), half), immediate, mask));
	return write_halves(machine, code);
}

/* The top bit of each lane. */
static __always_inline __u64 lane_tops(__u64 bits)
{
	return replicated(1, bits) << ((bits - 1) & 63);
}

/* All ones in each lane that is not 0. */
static __always_inline __u64 nonzero_lanes(__u64 lanes, __u64 bits)
{
	__u64 tops = lane_tops(bits);

	tops &= ((lanes & ~tops) + ~tops) | lanes;
	return (tops >> ((bits - 1) & 63)) * low_bits(bits);
}

static __always_inline struct word word_nonzero_lanes(struct word a, __u64 bits)
{
	return (struct word){ .value = nonzero_lanes(a.value, bits),
		              .unknown = nonzero_lanes(a.unknown, bits) };
}

static __always_inline struct word lanes_added(struct word a, struct word b, __u64 bits)
{
	__u64 tops = lane_tops(bits);

	return (struct word){
		.value = ((a.value & ~tops) + (b.value & ~tops)) ^ ((a.value ^ b.value) & tops),
		.unknown = nonzero_lanes(a.unknown | b.unknown, bits),
	};
}

/* The bits of `a` where `mask` has ones, and elsewhere those of `b`. */
static __always_inline struct word bits_selected(struct word mask, struct word a, struct word b)
{
	return word_or(word_and(a, mask), word_and(b, word_not(mask)));
}

/* For these, U and `size` together choose the operation. */
static __always_inline struct word vector_logic(__u64 code, struct word d, struct word n,
                                                struct word m)
{
	__u64 size = field(code, 23, 22);

	if (!bit(code, 29)) { /* and, bic, orr and orn */
		m.value ^= -(size % 2);
		return size < 2 ? word_and(n, m) : word_or(n, m);
	}
	if (size == 0)
		return word_xor(n, m);
	if (size == 1) /* bsl */
		return bits_selected(d, n, m);
	return bits_selected(size == 2 ? m : word_not(m), n, d); /* bit and bif */
}

/* An instruction's U bit, and then its 5-bit opcode. */
enum arm64_vector_operation {
	/* With two inputs: */
	VECTOR_AND = 0x03,
	VECTOR_ADD = 0x10,
	VECTOR_CMTST = 0x11,
	VECTOR_ADDP = 0x17,
	VECTOR_EOR = 0x23,
	VECTOR_CMHI = 0x26,
	VECTOR_CMHS = 0x27,
	VECTOR_SUB = 0x30,
	VECTOR_CMEQ = 0x31,
	VECTOR_UMAXP = 0x34,
	VECTOR_UMINP = 0x35,
	/* With one: */
	VECTOR_REV64 = 0x00,
	VECTOR_CNT = 0x05,
	VECTOR_CMEQ_ZERO = 0x09,
	VECTOR_NOT = 0x25,
	/* Across all lanes of one: */
	VECTOR_ADDV = 0x1b,
	VECTOR_UADDLV = 0x23,
};

static __always_inline struct word lanewise_half(struct machine *machine, __u64 code, __u64 half)
{
	struct word n = half_of(machine, rn_of(code), half),
		    m = half_of(machine, rm_of(code), half);
	__u64 bits = 8ULL << field(code, 23, 22);

	switch (bit(code, 29) << 5 | field(code, 15, 11)) {
	case VECTOR_AND:
	case VECTOR_EOR:
		return vector_logic(code, half_of(machine, rd_of(code), half), n, m);
	case VECTOR_ADD:
		return lanes_added(n, m, bits);
	case VECTOR_SUB:
		return word_not(lanes_added(word_not(n), m, bits));
	case VECTOR_CMTST:
		return word_nonzero_lanes(word_and(n, m), bits);
	case VECTOR_CMEQ:
		return word_not(word_nonzero_lanes(word_xor(n, m), bits));
	case VECTOR_CMHS:
		return bits == 8 ? word_bytes_at_least(n, m) : UNKNOWN_WORD;
	case VECTOR_CMHI:
		return bits == 8 ? word_not(word_bytes_at_least(m, n)) : UNKNOWN_WORD;
	default:
		return UNKNOWN_WORD;
	}
}

/* Each lane of the result comes from the same lane of Vn and Vm. */
VERIFIED_ONCE int execute_lanewise(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	for (int half = 0; half < 2; half++)
		set_word_in(&machine->data, half,
		            lanewise_half(machine, READ_ONCE(instruction_of(machine)->code), half));
	return write_halves(machine, instruction_of(machine)->code);
}

/* Bytes 0, 2, 4 and 6, in the low 32 bits. */
static __always_inline __u64 even_bytes(__u64 bytes)
{
	bytes &= EVEN_BYTES;
	bytes = (bytes | bytes >> 8) & 0x0000ffff0000ffff;
	return (__u32)(bytes | bytes >> 16);
}

static __always_inline struct word word_even_bytes(struct word a)
{
	return (struct word){ .value = even_bytes(a.value), .unknown = even_bytes(a.unknown) };
}

/* addp, umaxp and uminp of bytes: each pair of neighbours in Vn, and then in Vm, gives one. */
VERIFIED_ONCE int execute_pairwise(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	for (__u64 quarter = 0; quarter < 4; quarter++) {
		__u64 code = READ_ONCE(instruction_of(machine)->code), q = bit(code, 30);
		struct word a =
			half_of(machine, quarter >> q ? rm_of(code) : rn_of(code), quarter & q);
		struct word b = word_shifted_right(a, 8);

		if (!bit(code, 29))
			a = lanes_added(a, b, 8);
		else if (bit(code, 11))
			a = word_lesser_bytes(a, b);
		else
			a = word_not(word_lesser_bytes(word_not(a), word_not(b)));
		set_element_in(&machine->data, 4 * quarter, 4, word_even_bytes(a));
	}
	return write_halves(machine, instruction_of(machine)->code);
}

/* shrn from 16-bit lanes, with which string functions turn a comparison into 4 bits a byte. */
static __always_inline int shift_and_narrow(struct machine *machine, __u64 code)
{
	for (__u64 half = 0; half < 2; half++)
		set_element_in(
			&machine->data, 4 * half, 4,
			word_even_bytes(word_shifted_right(half_of(machine, rn_of(code), half),
		                                           8 - field(code, 18, 16))));
	return write_halves(machine, code);
}

static __always_inline __u64 ones_in_each_byte(__u64 bytes)
{
	__u64 counts = 0;

	for (int place = 0; place < 8; place++)
		counts += bytes >> place & EACH_BYTE(1);
	return counts;
}

/* cmeq with 0, cnt, not, and the rev64 with which gcc swaps two integers. */
static __always_inline int change_each_lane(struct machine *machine, __u64 code)
{
	__u64 operation = bit(code, 29) << 5 | field(code, 16, 12), size = field(code, 23, 22);

	for (int half = 0; half < 2; half++) {
		struct word n = half_of(machine, rn_of(code), half);

		if (operation == VECTOR_CMEQ_ZERO)
			n = word_not(word_nonzero_lanes(n, 8ULL << size));
		else if (operation == VECTOR_CNT)
			n = (struct word){ .value = ones_in_each_byte(n.value),
				           .unknown = nonzero_bytes(n.unknown) };
		else if (operation == VECTOR_NOT && size == 0)
			n = word_not(n);
		else if (operation == VECTOR_REV64 && size == 2)
			n = word_rotated_right(n, 32, 64);
		else
			return forget_result(machine, code);
		set_word_in(&machine->data, half, n);
	}
	return write_halves(machine, code);
}

/* addv and uaddlv of bytes. The second keeps 16 bits of the sum. */
static __always_inline int add_across(struct machine *machine, __u64 code)
{
	__u64 operation = bit(code, 29) << 5 | field(code, 16, 12), sums = 0, unknown = 0;

	if (operation != VECTOR_ADDV && operation != VECTOR_UADDLV)
		return forget_result(machine, code);
	for (__u64 half = 0; half < 2; half++) {
		struct word n = word_masked(half_of(machine, rn_of(code), half),
		                            half ? -bit(code, 30) : ~0ULL);

		sums += (n.value & EVEN_BYTES) + (n.value >> 8 & EVEN_BYTES);
		unknown |= n.unknown;
	}
	return write_scalar(machine, rd_of(code),
	                    word_masked(derived(sums * 0x0001000100010001 >> 48, unknown),
	                                operation == VECTOR_ADDV ? 0xff : 0xffff));
}

VERIFIED_ONCE int execute_unary(struct machine *machine)
{
	if (!machine)
		return END_UNSUPPORTED;

	__u64 code = instruction_of(machine)->code;

	if ((code & 0xfff8fc00) == 0x0f088400)
		return shift_and_narrow(machine, code);
	if ((code & 0x9ffe0c00) == 0x0e300800)
		return add_across(machine, code);
	if ((code & 0x9f3e0c00) == 0x0e200800)
		return change_each_lane(machine, code);
	return forget_result(machine, code);
}

static __always_inline int execute_binary(struct machine *machine, __u64 code)
{
	__u64 operation = bit(code, 29) << 5 | field(code, 15, 11);

	if (!field(code, 23, 22) &&
	    (operation == VECTOR_ADDP || operation == VECTOR_UMAXP || operation == VECTOR_UMINP))
		return execute_pairwise(machine);
	return execute_lanewise(machine);
}

static __always_inline int execute_vector(struct machine *machine, __u64 code)
{
	if ((code & 0x9f200400) == 0x0e200400)
		return execute_binary(machine, code);
	if ((code & 0x8fe08400) == 0x0e000400)
		return copy_element(machine);
	if ((code & 0x9ff80400) == 0x0f000400)
		return execute_vector_immediate(machine);
	return execute_unary(machine);
}
