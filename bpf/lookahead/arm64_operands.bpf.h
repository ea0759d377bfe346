/*
 * The fields of an arm64 instruction, and the registers and conditions that they name. Fields have
 * the names that the Arm Architecture Reference Manual gives them.
 */
#pragma once

#include "lookahead/arithmetic.bpf.h"

/* Places in machine.registers, after x0 to x29. */
enum arm64_register {
	ARM64_LR = 30,
	ARM64_SP,
	ARM64_ZERO,      /* xzr, when it is read */
	ARM64_DISCARDED, /* xzr, when it is written */
	ARM64_THREAD_POINTER,
	ARM64_ADDRESS_MASK, /* from struct thread_facts */
};

/* How a load or a store lays out its registers in memory. */
enum arm64_layout {
	LAYOUT_NONE, /* a prefetch */
	LAYOUT_GENERAL,
	LAYOUT_VECTORS,
	LAYOUT_ONE_LANE,
	LAYOUT_ALL_LANES,   /* one element, which is loaded into every lane */
	LAYOUT_INTERLEAVED, /* not modelled: what it loads or stores is unknown */
};

struct arm64_instruction {
	__u64 code;

	/* The rest describes a load or a store: */
	struct word address;
	struct word new_base; /* for Rn, if it writes back */
	__u8 writes_back;
	__u8 is_load;
	__u8 layout;
	__u8 count;       /* of registers */
	__u8 size;        /* in bytes, for each register */
	__u8 second;      /* register. A third and a fourth follow this one, as it follows Rt. */
	__u8 signed_bits; /* how far a loaded value is sign-extended, or 0 */
	__u8 lane_at;     /* in bytes */
};

_Static_assert(sizeof(struct arm64_instruction) <= DECODED_WORDS * 8, "it fits machine.decoded");

static __always_inline struct arm64_instruction *instruction_of(struct machine *machine)
{
	return (struct arm64_instruction *)machine->decoded;
}

/* Bits `high` down to `low`. */
static __always_inline __u64 field(__u64 code, int high, int low)
{
	return code >> low & low_bits(high - low + 1);
}

static __always_inline __u64 signed_field(__u64 code, int high, int low)
{
	return sign_extend(code >> low, high - low + 1);
}

static __always_inline __u64 bit(__u64 code, int place)
{
	return code >> place & 1;
}

/* Also Rt, which a load or a store transfers. */
static __always_inline __u64 rd_of(__u64 code)
{
	return field(code, 4, 0);
}

static __always_inline __u64 rn_of(__u64 code)
{
	return field(code, 9, 5);
}

static __always_inline __u64 rm_of(__u64 code)
{
	return field(code, 20, 16);
}

/* The size of an integer instruction's operands. */
static __always_inline __u64 operand_bits(__u64 code)
{
	return 32ULL << bit(code, 31);
}

/* Number 31 is xzr in most fields. Where it is sp, use register_at. */
static __always_inline struct word read_register(struct machine *machine, __u64 number)
{
	return *register_at(machine, number + (number + 1) / 32 * (ARM64_ZERO - 31));
}

/* A 32-bit result clears the rest of its register. */
static __always_inline int write_register_or_sp(struct machine *machine, __u64 number,
                                                struct word word, __u64 bits)
{
	*register_at(machine, number) = word_masked(word, low_bits(bits));
	return GOES_ON;
}

static __always_inline int write_register(struct machine *machine, __u64 number, struct word word,
                                          __u64 bits)
{
	return write_register_or_sp(machine, number + (number + 1) / 32 * (ARM64_DISCARDED - 31),
	                            word, bits);
}

/* Rm, extended from 8, 16, 32 or 64 bits as the `option` field says, and then shifted left. */
static __always_inline struct word extended_register(struct machine *machine, __u64 code,
                                                     __u64 shift)
{
	struct word word = read_register(machine, rm_of(code));
	__u64 bits = 8ULL << field(code, 14, 13);

	return word_shifted_left(bit(code, 15) ? word_extended(word, bits)
	                                       : word_masked(word, low_bits(bits)),
	                         shift);
}

/* The CPU ignores the top byte of an address, so programs may keep a tag there. */
static __always_inline struct word untagged(struct word address)
{
	return word_extended(address, 56);
}

/* Each is followed by its opposite, but for the last. */
static const struct condition arm64_conditions[8] SMALL_TABLE = {
	{ WHEN_Z, FLAG_Z },
	{ WHEN_C, FLAG_C },
	{ WHEN_N, FLAG_N },
	{ WHEN_V, FLAG_V },
	{ WHEN_C & ~WHEN_Z, FLAG_C | FLAG_Z },
	{ 0xffff ^ WHEN_LESS, FLAG_N | FLAG_V },
	{ 0xffff ^ (WHEN_LESS | WHEN_Z), FLAG_N | FLAG_V | FLAG_Z },
	{ 0xffff, 0 },
};

static __always_inline struct word condition_holds(struct machine *machine, __u64 condition)
{
	__u64 is_opposite = (condition ^ (condition + 1) / 16) & 1;

	barrier_var(condition);
	return word_xor(evaluate(machine, arm64_conditions[condition >> 1 & 7]),
	                known(is_opposite));
}

/* Copies an element of `bits` bits, a power of 2, all over a word. The rest must be 0. */
static __always_inline __u64 replicated(__u64 element, __u64 bits)
{
	return element * (~0ULL / low_bits(bits));
}

static __always_inline struct word word_replicated(struct word element, __u64 bits)
{
	__u64 ones = replicated(1, bits);

	element = word_masked(element, low_bits(bits));
	return (struct word){ .value = element.value * ones, .unknown = element.unknown * ones };
}

/* The `size` bytes at byte `at`, which is a multiple of that. Of 16 bytes, gives the first 8. */
static __always_inline struct word element_in(const struct bytes *bytes, __u64 at, __u64 size)
{
	return word_masked(word_shifted_right(word_in(bytes, at / 8), 8 * at), low_bits(8 * size));
}

static __always_inline void set_element_in(struct bytes *bytes, __u64 at, __u64 size,
                                           struct word element)
{
	set_word_in(bytes, at / 8,
	            word_merged(word_in(bytes, at / 8), word_shifted_left(element, 8 * at),
	                        low_bits(8 * size) << (8 * at & 63)));
}

/* Unless `is_whole`, the result has 64 bits, and clears the rest of its register. */
static __always_inline int write_vector(struct machine *machine, __u64 number, struct word low,
                                        struct word high, __u64 is_whole)
{
	struct bytes *vector = vector_at(machine, number);

	set_word_in(vector, 0, low);
	set_word_in(vector, 1, word_masked(high, -is_whole));
	return GOES_ON;
}

static __always_inline int write_scalar(struct machine *machine, __u64 number, struct word word)
{
	return write_vector(machine, number, word, known(0), false);
}
