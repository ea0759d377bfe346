#include "isa/arm64.h"
#include "isa/effects.h"

/* In most places this number stands for the zero register, and in some for the stack pointer. */
#define SP_OR_ZERO 31
#define LINK 30

static bool matches(uint32_t word, uint32_t mask, uint32_t bits)
{
	return (word & mask) == bits;
}

static bool is_wide(uint32_t word)
{
	return word >> 31;
}

/* A register field in which 31 is the stack pointer. */
static uint8_t register_or_sp(uint32_t word, int lowest)
{
	return arm64_bits(word, lowest, 5);
}

/* One in which 31 is the zero register. */
static uint8_t register_or_none(uint32_t word, int lowest)
{
	uint8_t number = arm64_bits(word, lowest, 5);

	return number == SP_OR_ZERO ? NO_REGISTER : number;
}

static void clobber(struct effects *out, uint8_t number)
{
	if (number != NO_REGISTER)
		out->clobbered |= UINT64_C(1) << number;
}

/* The low half of a logical immediate: a run of ones, rotated within an element, and repeated. */
static uint32_t logical_immediate(uint32_t word)
{
	uint32_t coded = arm64_bits(word, 22, 1) << 6 | (~arm64_bits(word, 10, 6) & 0x3f);
	uint32_t width = coded > 1 ? 1U << (31 - __builtin_clz(coded)) : 2, result = 0;
	uint32_t ones = (arm64_bits(word, 10, 6) & (width - 1)) + 1;

	for (uint32_t bit = 0; bit < 32; bit++)
		result |= (uint32_t)((bit + arm64_bits(word, 16, 6)) % width < ones) << bit;
	return result;
}

static void describe_add_immediate(uint32_t word, struct effects *out)
{
	int64_t number = (int64_t)arm64_bits(word, 10, 12) << 12 * arm64_bits(word, 22, 1);
	bool subtracts = arm64_bits(word, 30, 1);
	uint8_t base = register_or_sp(word, 5);

	out->sets_flags = arm64_bits(word, 29, 1);

	uint8_t subject = out->sets_flags ? register_or_none(word, 0) : register_or_sp(word, 0);

	if (subject == NO_REGISTER)
		effects_add(out, OPERATION_COMPARE, base, base, subtracts ? number : -number);
	else if (is_wide(word))
		effects_add(out, OPERATION_SUM, subject, base, subtracts ? -number : number);
	else
		clobber(out, subject);
}

static void describe_logical_immediate(uint32_t word, struct effects *out)
{
	enum {
		AND,
		OR,
		XOR,
		AND_WITH_FLAGS
	} kind = arm64_bits(word, 29, 2);
	uint8_t subject =
		kind == AND_WITH_FLAGS ? register_or_none(word, 0) : register_or_sp(word, 0);
	uint8_t base = register_or_none(word, 5);

	out->sets_flags = kind == AND_WITH_FLAGS;
	if (kind == AND && base != NO_REGISTER)
		effects_add(out, OPERATION_MASK, subject, base, logical_immediate(word));
	else if (kind == OR && base == NO_REGISTER)
		effects_add(out, OPERATION_SUM, subject, NO_REGISTER, logical_immediate(word));
	else
		clobber(out, subject);
}

static void describe_move_wide(uint32_t word, struct effects *out)
{
	enum {
		INVERTED = 0,
		ZEROING = 2,
		KEEPING = 3
	} kind = arm64_bits(word, 29, 2);
	uint32_t shift = 16 * arm64_bits(word, 21, 2), part = arm64_bits(word, 5, 16);
	uint8_t subject = register_or_none(word, 0);

	if (subject == NO_REGISTER || shift >= 32) {
		clobber(out, subject);
	} else if (kind == KEEPING) {
		struct operation *added =
			effects_add(out, OPERATION_INSERT, subject, subject, part);

		added->shift = shift;
		added->size = 2;
	} else {
		effects_add(out, OPERATION_SUM, subject, NO_REGISTER,
		            kind == INVERTED ? ~(part << shift) : part << shift);
	}
}

static void describe_with_immediate(uint32_t word, uint64_t address, struct effects *out)
{
	uint8_t subject = register_or_none(word, 0);

	if (matches(word, 0x1f000000, 0x10000000) && subject != NO_REGISTER) { /* adr, adrp */
		uint64_t registers[32] = { 0 };

		arm64_track_address(registers, word, address);
		effects_add(out, OPERATION_ADDRESS, subject, NO_REGISTER,
		            (int64_t)registers[subject]);
	} else if (matches(word, 0x1f800000, 0x11000000)) {
		describe_add_immediate(word, out);
	} else if (matches(word, 0x1fc00000, 0x11800000)) { /* addg, subg */
		clobber(out, register_or_sp(word, 0));
	} else if (matches(word, 0x1f800000, 0x12000000)) {
		describe_logical_immediate(word, out);
	} else if (matches(word, 0x1f800000, 0x12800000)) {
		describe_move_wide(word, out);
	} else {
		clobber(out, subject);
	}
}

/* The second register is extended and shifted left, or else shifted in any way. */
static void describe_add_register(uint32_t word, struct effects *out)
{
	bool is_extended = arm64_bits(word, 21, 1), subtracts = arm64_bits(word, 30, 1);
	uint32_t shift = arm64_bits(word, 10, is_extended ? 3 : 6);

	out->sets_flags = arm64_bits(word, 29, 1);

	uint8_t subject = is_extended && !out->sets_flags ? register_or_sp(word, 0)
	                                                  : register_or_none(word, 0);
	uint8_t base = is_extended ? register_or_sp(word, 5) : register_or_none(word, 5);
	uint8_t index = register_or_none(word, 16);
	struct operation *added;

	if (!is_wide(word) || arm64_bits(word, 22, 2) || shift >= 32 || base == NO_REGISTER) {
		clobber(out, subject);
	} else if (subject != NO_REGISTER) {
		added = effects_add(out, subtracts ? OPERATION_DIFFERENCE : OPERATION_SUM, subject,
		                    base, 0);
		added->index = index;
		added->shift = shift;
		added->is_signed = is_extended && arm64_bits(word, 15, 1);
	} else if (subtracts && !shift) {
		effects_add(out, OPERATION_COMPARE, base, base, 0)->index = index;
	}
}

static void describe_with_registers(uint32_t word, struct effects *out)
{
	uint8_t subject = register_or_none(word, 0), source = register_or_none(word, 16);

	if (matches(word, 0x1f000000, 0x0b000000)) {
		describe_add_register(word, out);
	} else if (matches(word, 0x7fe0ffe0, 0x2a0003e0) && subject != NO_REGISTER) { /* mov */
		effects_add(out,
		            is_wide(word) || source == NO_REGISTER ? OPERATION_SUM
		                                                   : OPERATION_NARROW,
		            subject, source, 0)
			->size = is_wide(word) ? 8 : 4;
	} else if (matches(word, 0x1fe00000, 0x1a400000)) { /* ccmp, ccmn */
		out->sets_flags = true;
	} else if (!matches(word, 0xffff8000, 0xdac10000) && /* these sign, and keep the address */
	           !matches(word, 0xffffc000, 0xdac14000)) {
		out->sets_flags = matches(word, 0x7f000000, 0x6a000000) || /* ands, bics */
		                  matches(word, 0x3fe00000, 0x3a000000);   /* adcs, sbcs */
		clobber(out, subject);
	}
}

struct access {
	bool is_load, is_signed;
	bool is_general; /* else of vector registers, or a prefetch */
	uint16_t size;
};

static struct operation *add_access(struct effects *out, struct access access, uint8_t subject,
                                    uint8_t base, int64_t offset)
{
	if (!access.is_general)
		subject = NO_REGISTER;
	if (access.is_load && subject == NO_REGISTER)
		subject = REGISTER_SCRATCH;

	struct operation *added = effects_add(
		out, access.is_load ? OPERATION_LOAD : OPERATION_STORE, subject, base, offset);

	added->size = access.size;
	added->is_signed = access.is_signed;
	return added;
}

enum indexing {
	INDEXING_AFTER = 1,
	INDEXING_BEFORE = 3,
};

static void describe_pair(uint32_t word, struct effects *out)
{
	bool is_vector = arm64_bits(word, 26, 1);
	struct access access = { .is_load = arm64_bits(word, 22, 1),
		                 .is_general = !is_vector,
		                 .size = 4
		                         << (is_vector ? arm64_bits(word, 30, 2) : is_wide(word)) };
	uint32_t indexing = arm64_bits(word, 23, 2);
	int64_t offset = arm64_signed_bits(word, 15, 7) * access.size;
	int64_t first = indexing == INDEXING_AFTER ? 0 : offset;
	uint8_t base = register_or_sp(word, 5);

	/* The first load may overwrite the base. */
	effects_add(out, OPERATION_SUM, REGISTER_SCRATCH, base, 0);
	add_access(out, access, register_or_none(word, 0), REGISTER_SCRATCH, first);
	add_access(out, access, register_or_none(word, 10), REGISTER_SCRATCH, first + access.size);
	if (indexing == INDEXING_AFTER || indexing == INDEXING_BEFORE)
		effects_add(out, OPERATION_SUM, base, base, offset);
}

static struct access single_access(uint32_t word)
{
	uint32_t kind = arm64_bits(word, 22, 2), scale = arm64_bits(word, 30, 2);

	if (arm64_bits(word, 26, 1))
		return (struct access){ .is_load = kind & 1, .size = kind & 2 ? 16 : 1 << scale };
	return (struct access){ .is_load = kind,
		                .is_signed = kind & 2,
		                .is_general = scale != 3 || !(kind & 2),
		                .size = 1 << scale };
}

static void describe_single(uint32_t word, struct effects *out)
{
	struct access access = single_access(word);
	uint8_t subject = register_or_none(word, 0), base = register_or_sp(word, 5);
	uint32_t indexing = arm64_bits(word, 10, 2);
	int64_t offset = arm64_signed_bits(word, 12, 9);

	if (arm64_bits(word, 24, 1)) {
		add_access(out, access, subject, base, arm64_bits(word, 10, 12) * access.size);
	} else if (!arm64_bits(word, 21, 1)) {
		add_access(out, access, subject, base, indexing == INDEXING_AFTER ? 0 : offset);
		if (indexing == INDEXING_AFTER || indexing == INDEXING_BEFORE)
			effects_add(out, OPERATION_SUM, base, base, offset);
	} else if (indexing == 2) { /* by a register */
		add_access(out, access, subject, base, 0)->index = register_or_none(word, 16);
	} else { /* an atomic, or a load that authenticates its base and may write it back */
		clobber(out, subject);
		clobber(out, indexing == INDEXING_BEFORE ? base : NO_REGISTER);
	}
}

/* ld1 to ld4 and st1 to st4, which may then advance their base. */
static void describe_structures(uint32_t word, struct effects *out)
{
	/* By the opcode, how many whole registers are transferred. */
	static const uint8_t counts[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	uint8_t base = register_or_sp(word, 5), step = register_or_none(word, 16);

	if (!arm64_bits(word, 23, 1))
		return;
	if (step != NO_REGISTER)
		effects_add(out, OPERATION_SUM, base, base, 0)->index = step;
	else if (!arm64_bits(word, 24, 1))
		effects_add(out, OPERATION_SUM, base, base,
		            counts[arm64_bits(word, 12, 4)] * (8 << arm64_bits(word, 30, 1)));
	else
		clobber(out, base);
}

static void describe_exclusive(uint32_t word, struct effects *out)
{
	bool is_load = arm64_bits(word, 22, 1), is_ordered = arm64_bits(word, 23, 1);
	bool is_pair_or_swap = arm64_bits(word, 21, 1);
	bool swaps_pair = is_pair_or_swap && !is_ordered && !is_wide(word);
	bool swaps = swaps_pair || (is_pair_or_swap && is_ordered);
	uint8_t status = register_or_none(word, 16);

	if (swaps || (!is_load && !is_ordered))
		clobber(out, status);
	if (swaps_pair && status < LINK)
		clobber(out, status + 1);
	if (is_load && !swaps) {
		clobber(out, register_or_none(word, 0));
		clobber(out, is_pair_or_swap ? register_or_none(word, 10) : NO_REGISTER);
	}
}

static void describe_memory(uint32_t word, struct effects *out)
{
	if (matches(word, 0x38000000, 0x28000000)) {
		describe_pair(word, out);
	} else if (matches(word, 0x38000000, 0x38000000)) {
		describe_single(word, out);
	} else if (matches(word, 0xbe000000, 0x0c000000)) {
		describe_structures(word, out);
	} else if (matches(word, 0x3f000000, 0x08000000)) {
		describe_exclusive(word, out);
	} else if (matches(word, 0x3b200c00, 0x19000400)) { /* cpy and set advance all three */
		clobber(out, register_or_none(word, 0));
		clobber(out, register_or_none(word, 5));
		clobber(out, register_or_none(word, 16));
	} else if (matches(word, 0xff200400, 0xd9200400)) { /* stg and its kin, writing back */
		clobber(out, register_or_sp(word, 5));
	} else if (!arm64_bits(word, 26, 1)) { /* a literal, ldapur, ldg */
		clobber(out, register_or_none(word, 0));
	}
}

/* Few floating-point and vector instructions write a general register. */
static void describe_vector(uint32_t word, struct effects *out)
{
	bool converts = matches(word, 0x5f200000, 0x1e000000) || /* to or from a fixed point */
	                matches(word, 0x5f20fc00, 0x1e200000);
	uint32_t conversion = arm64_bits(word, 16, 3);

	out->sets_flags = true;                                                /* some do */
	if (matches(word, 0xff20f800, 0x04205000) && !arm64_bits(word, 23, 1)) /* addvl, addpl */
		clobber(out, register_or_sp(word, 0));
	else if ((converts && conversion != 2 && conversion != 3 && conversion != 7) ||
	         matches(word, 0xbfe0ec00, 0x0e002c00) || /* smov, umov */
	         matches(word, 0xff20f000, 0x04205000) || /* rdvl */
	         matches(word, 0xff20e000, 0x0420e000) || /* cnt, inc and dec by elements */
	         matches(word, 0xff2ee000, 0x0520a000) || /* lasta, clasta */
	         matches(word, 0xff20c000, 0x25208000))   /* cntp, incp */
		clobber(out, register_or_none(word, 0));
}

static void describe_control(uint32_t word, struct effects *out)
{
	static const uint8_t conditions[16] = {
		[0] = CONDITION_EQUAL, [1] = CONDITION_NOT_EQUAL, [2] = CONDITION_NOT_BELOW,
		[3] = CONDITION_BELOW, [8] = CONDITION_ABOVE,     [9] = CONDITION_NOT_ABOVE
	};
	uint8_t subject = register_or_none(word, 0);

	if (matches(word, 0xff000000, 0x54000000)) {
		out->condition = conditions[arm64_bits(word, 0, 4)];
	} else if (matches(word, 0x7e000000, 0x34000000) && subject != NO_REGISTER) { /* cbz */
		effects_add(out, OPERATION_COMPARE, subject, subject, 0);
		out->condition = arm64_bits(word, 24, 1) ? CONDITION_NOT_EQUAL : CONDITION_EQUAL;
	} else if (matches(word, 0xfffffbff, 0xd65f0bff)) { /* retaa, retab */
		out->through = LINK;
	} else if (matches(word, 0xfe000000, 0xd6000000)) {
		out->through = register_or_none(word, 5);
	} else if (matches(word, 0xffe0001f, 0xd4000001)) {
		out->is_system_call = true;
		clobber(out, 0);
	} else if (matches(word, 0xffe00000, 0xd5200000)) { /* mrs, sysl */
		clobber(out, subject);
	}
}

/* Only by the widest groups, which is enough to tell a table from code. */
static bool is_unallocated(uint32_t word)
{
	return matches(word, 0x1a000000, 0x02000000) ||
	       (matches(word, 0x9e000000, 0) && word >> 16);
}

bool effects_of_arm64(struct cursor bytes, uint64_t address, struct effects *out)
{
	uint32_t word = cursor_uint(&bytes, 4);

	if (bytes.overrun || address % 4 || is_unallocated(word))
		return false;

	struct instruction instruction = decode_arm64_word(word, address);

	*out = (struct effects){ .target = instruction.target,
		                 .size = instruction.size,
		                 .transfer = instruction.transfer,
		                 .through = NO_REGISTER,
		                 .is_padding = instruction.work == WORK_PADDING };
	if (matches(word, 0x1c000000, 0x10000000))
		describe_with_immediate(word, address, out);
	else if (matches(word, 0x1c000000, 0x14000000))
		describe_control(word, out);
	else if (matches(word, 0x0a000000, 0x08000000))
		describe_memory(word, out);
	else if (matches(word, 0x0e000000, 0x0a000000))
		describe_with_registers(word, out);
	else
		describe_vector(word, out);
	return true;
}
