/* Integer arithmetic that both instruction sets need, on operands of `bits` bits. */
#pragma once

#include "lookahead/machine.bpf.h"

/* A result, and the flags that describe it. */
struct outcome {
	struct word result, flags;
};

/* N and Z. C and V are 0. */
static __always_inline struct word flags_of(struct word result, __u64 bits)
{
	struct word top = word_shifted_left(result, 64 - bits);

	return derived(top.value >> 63 << 3 | (~spread(top.value) & FLAG_Z), top.unknown);
}

/* `carry` is 0 or 1. To subtract, give ~b and a carry of 1: C is then set unless it borrows. */
static __always_inline struct outcome add_with_carry(struct word a, struct word b,
                                                     struct word carry, __u64 bits)
{
	__u64 sum = a.value + b.value + carry.value, top = (bits - 1) & 63;
	__u64 carries = (a.value & b.value) | ((a.value | b.value) & ~sum);
	__u64 overflows = (a.value ^ sum) & (b.value ^ sum);
	struct outcome outcome = {
		.result = derived(sum, ((a.unknown | b.unknown) & low_bits(bits)) | carry.unknown)
	};

	outcome.flags = flags_of(outcome.result, bits);
	outcome.flags.value |= (carries >> top & 1) << 1 | (overflows >> top & 1);
	return outcome;
}

static __always_inline struct word word_not(struct word a)
{
	return (struct word){ .value = ~a.value, .unknown = a.unknown };
}

/* A known 0 makes a known 0, whatever the other bit is. */
static __always_inline struct word word_and(struct word a, struct word b)
{
	return (struct word){ .value = a.value & b.value,
		              .unknown = (a.unknown | b.unknown) & (a.value | a.unknown) &
		                         (b.value | b.unknown) };
}

static __always_inline struct word word_or(struct word a, struct word b)
{
	return word_not(word_and(word_not(a), word_not(b)));
}

static __always_inline struct word word_xor(struct word a, struct word b)
{
	return (struct word){ .value = a.value ^ b.value, .unknown = a.unknown | b.unknown };
}

static __always_inline struct word word_sum(struct word a, struct word b)
{
	return derived(a.value + b.value, a.unknown | b.unknown);
}

/* `choice` is 1 for the first, 0 for the second, or unknown. */
static __always_inline struct word word_chosen(struct word choice, struct word a, struct word b)
{
	struct word chosen = word_merged(b, a, -choice.value);

	chosen.unknown |= spread(choice.unknown);
	return chosen;
}

static __always_inline struct word word_shifted_signed(struct word a, __u64 count, __u64 bits)
{
	a = word_extended(a, bits);
	return (struct word){ .value = (__s64)a.value >> (count & 63),
		              .unknown = (__s64)a.unknown >> (count & 63) };
}

static __always_inline struct word word_rotated_right(struct word a, __u64 count, __u64 bits)
{
	a = word_masked(a, low_bits(bits));
	count &= bits - 1;
	return word_merged(word_shifted_left(a, bits - count), word_shifted_right(a, count),
	                   low_bits(bits - count));
}

/* The upper 64 bits of the 128-bit product. */
static __always_inline __u64 high_product(__u64 a, __u64 b, bool is_signed)
{
	__u64 a_low = (__u32)a, a_high = a >> 32, b_low = (__u32)b, b_high = b >> 32;
	__u64 cross = a_high * b_low + (a_low * b_low >> 32);
	__u64 high = a_high * b_high + (cross >> 32) + ((a_low * b_high + (__u32)cross) >> 32);

	return is_signed ? high - (b & (__s64)a >> 63) - (a & (__s64)b >> 63) : high;
}

/* Rounds toward 0. BPF divides only unsigned numbers. b must not be 0. */
static __always_inline __u64 quotient(__u64 a, __u64 b, bool is_signed)
{
	__u64 a_sign = is_signed ? (__s64)a >> 63 : 0, b_sign = is_signed ? (__s64)b >> 63 : 0;
	__u64 magnitude = ((a ^ a_sign) - a_sign) / ((b ^ b_sign) - b_sign);

	return (magnitude ^ a_sign ^ b_sign) - (a_sign ^ b_sign);
}

static __always_inline __u64 count_ones(__u64 bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/* The place of the highest set bit, plus 1. */
static __always_inline __u64 bit_length(__u64 bits)
{
	for (int shift = 1; shift < 64; shift *= 2)
		bits |= bits >> shift;
	return count_ones(bits);
}

/* Bits above the lowest set one do not matter, and may be unknown. */
static __always_inline struct word trailing_zeros(struct word a, __u64 bits)
{
	__u64 looked_at = (a.value ^ (a.value - 1)) & low_bits(bits);

	return derived(count_ones(looked_at & ~a.value), a.unknown & looked_at);
}

static __always_inline struct word word_byte_swapped(struct word a, __u64 bits)
{
	return word_shifted_right((struct word){ .value = __builtin_bswap64(a.value),
	                                         .unknown = __builtin_bswap64(a.unknown) },
	                          64 - bits);
}

/* The functions below treat a word as 8 bytes side by side, as vector instructions do. */

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

/* 0xff in each byte whose top bit is set. */
static __always_inline __u64 bytes_by_top_bit(__u64 bytes)
{
	return ((bytes & EACH_BYTE(0x80)) >> 7) * 0xff;
}

/* 0xff in each byte that is not 0. */
static __always_inline __u64 nonzero_bytes(__u64 bytes)
{
	return bytes_by_top_bit(((bytes & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | bytes);
}

static __always_inline struct word word_nonzero_bytes(struct word a)
{
	return (struct word){ .value = nonzero_bytes(a.value),
		              .unknown = nonzero_bytes(a.unknown) };
}

/* 0xff in each byte where a is at least b, as unsigned numbers. */
static __always_inline struct word word_bytes_at_least(struct word a, struct word b)
{
	__u64 by_low_bits = (a.value | EACH_BYTE(0x80)) - (b.value & EACH_BYTE(0x7f));

	return (struct word){
		.value = bytes_by_top_bit((a.value & ~b.value) |
		                          (~(a.value ^ b.value) & by_low_bits)),
		.unknown = nonzero_bytes(a.unknown | b.unknown),
	};
}

static __always_inline struct word word_lesser_bytes(struct word a, struct word b)
{
	struct word takes_b = word_bytes_at_least(a, b);

	return (struct word){ .value = word_merged(a, b, takes_b.value).value,
		              .unknown = takes_b.unknown };
}

static __always_inline struct word word_bytes_subtracted(struct word a, struct word b)
{
	return (struct word){
		.value = ((a.value | EACH_BYTE(0x80)) - (b.value & EACH_BYTE(0x7f))) ^
		         (~(a.value ^ b.value) & EACH_BYTE(0x80)),
		.unknown = nonzero_bytes(a.unknown | b.unknown),
	};
}
