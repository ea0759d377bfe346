#include "isa/arm64.h"
#include "isa/decode.h"

static const struct pattern {
	uint32_t mask, bits;
	uint8_t transfer, work;
	uint8_t offset_at, offset_bits; /* of a target, in instructions */
} patterns[] = {
	{ 0xfc000000, 0x14000000, TRANSFER_JUMP, WORK_SIMPLE, 0, 26 },   /* b */
	{ 0xfc000000, 0x94000000, TRANSFER_CALL, WORK_SIMPLE, 0, 26 },   /* bl */
	{ 0xff000000, 0x54000000, TRANSFER_BRANCH, WORK_SIMPLE, 5, 19 }, /* b.cond */
	{ 0x7e000000, 0x34000000, TRANSFER_BRANCH, WORK_SIMPLE, 5, 19 }, /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, TRANSFER_BRANCH, WORK_SIMPLE, 5, 14 }, /* tbz, tbnz */
	{ 0xfeff0000, 0xd61f0000, TRANSFER_JUMP, WORK_SIMPLE },          /* br, braa */
	{ 0xfeff0000, 0xd63f0000, TRANSFER_CALL, WORK_SIMPLE },          /* blr, blraa */
	{ 0xffff0000, 0xd65f0000, TRANSFER_RETURN, WORK_SIMPLE },        /* ret, retaa */
	{ 0xffe0001f, 0xd4200000, TRANSFER_TRAP, WORK_SIMPLE },          /* brk */
	{ 0xffff0000, 0x00000000, TRANSFER_TRAP, WORK_PADDING },         /* udf */
	{ 0xffffffff, 0xd503201f, TRANSFER_NONE, WORK_PADDING },         /* nop */
	{ 0xffe0001f, 0xd4000001, TRANSFER_NONE, WORK_SLOW },            /* svc */
	{ 0xfffff0ff, 0xd50340ff, TRANSFER_NONE, WORK_UNTIMED },         /* msr daifclr */
	{ 0xffffffe0, 0xd51b4220, TRANSFER_NONE, WORK_UNTIMED },         /* msr daif */
	{ 0xfffff01f, 0xd503301f, TRANSFER_NONE, WORK_SLOW },            /* barriers */
	{ 0x7fe0f800, 0x1ac00800, TRANSFER_NONE, WORK_SLOW },            /* udiv, sdiv */
	{ 0xff20fc00, 0x1e201800, TRANSFER_NONE, WORK_SLOW },            /* fdiv */
	{ 0x3f000000, 0x08000000, TRANSFER_NONE, WORK_SLOW },            /* exclusive and ordered */
	{ 0x3b200c00, 0x38200000, TRANSFER_NONE, WORK_SLOW },            /* atomics */
	{ 0x0a400000, 0x08400000, TRANSFER_NONE, WORK_LOAD },
	{ 0x0a400000, 0x08000000, TRANSFER_NONE, WORK_STORE },
	{ 0x1f000000, 0x1b000000, TRANSFER_NONE, WORK_MEDIUM }, /* multiply */
	{ 0x0e000000, 0x0e000000, TRANSFER_NONE, WORK_MEDIUM }, /* floating point, vectors */
	{ 0, 0, TRANSFER_NONE, WORK_SIMPLE },
};

struct instruction decode_arm64_word(uint32_t word, uint64_t address)
{
	const struct pattern *pattern = patterns;

	while ((word & pattern->mask) != pattern->bits)
		pattern++;

	struct instruction instruction = {
		.address = address, .size = 4, .transfer = pattern->transfer, .work = pattern->work
	};

	if (pattern->offset_bits)
		instruction.target = address + 4 * arm64_signed_bits(word, pattern->offset_at,
		                                                     pattern->offset_bits);
	return instruction;
}

uint64_t arm64_jump_target(uint32_t word, uint64_t address)
{
	if ((word & 0x1c000000) != 0x14000000) /* the group of branches and system instructions */
		return 0;

	struct instruction instruction = decode_arm64_word(word, address);

	return instruction_jumps(&instruction) ? instruction.target : 0;
}

/* For "and r, r, #mask": mask + 1 if the mask is a few low bits, and else 0. */
static uint16_t bound_of_mask(uint32_t word)
{
	uint32_t ones = arm64_bits(word, 10, 6) + 1;

	return !arm64_bits(word, 16, 6) && ones <= 8 ? 1 << ones : 0;
}

/* An index is bounded by a comparison or a mask, until its register gets another value. */
static void scan_for_bound(struct table_scan *scan, uint32_t word,
                           const struct instruction *decoded)
{
	uint16_t *result = &scan->bounds[arm64_bits(word, 0, 5)];

	if ((word & 0x7fc0001f) == 0x7100001f) /* cmp r, #N */
		scan->bounds[arm64_bits(word, 5, 5)] = arm64_bits(word, 10, 12) + 1;
	else if ((word & 0x7fe0ffe0) == 0x2a0003e0) /* mov r, r */
		*result = scan->bounds[arm64_bits(word, 16, 5)];
	else if ((word & 0x7f800000) == 0x12000000) /* and r, r, #MASK */
		*result = bound_of_mask(word) ?: scan->bounds[arm64_bits(word, 5, 5)];
	else if (!decoded->transfer && decoded->work != WORK_STORE)
		*result = 0;
}

/*
 * Follows "adrp table; add table; ldrb r, [table, index]; adr base; add r, base, r, lsl #2; br r".
 * Entries may have 1, 2 or 4 bytes, and GCC's are signed. Those of 8 bytes are addresses.
 */
static void scan_for_table(struct table_scan *scan, uint32_t word, struct instruction *out)
{
	uint32_t result = arm64_bits(word, 0, 5), first = arm64_bits(word, 5, 5),
		 second = arm64_bits(word, 16, 5);
	bool adds_shifted = (word & 0xffe00000) == 0x8b000000,
	     adds_extended = (word & 0xffe00000) == 0x8b200000;
	struct jump_table *table = &scan->table;

	arm64_track_address(scan->addresses, word, out->address);
	if ((word & 0x3f200c00) == 0x38200800 && arm64_bits(word, 22, 2)) { /* ldr r, [r, r] */
		if (!table->base) {
			*table = (struct jump_table){ .address = scan->addresses[first],
				                      .length = scan->bounds[second],
				                      .entry_size = 1 << arm64_bits(word, 30, 2),
				                      .is_signed = arm64_bits(word, 23, 1) };
			scan->loaded = (int)result;
		}
	} else if ((adds_shifted || adds_extended) && table->address && !table->base &&
	           scan->loaded == (int)second) {
		table->base = scan->addresses[first];
		table->shift = arm64_bits(word, 10, 3);
		table->is_signed |= adds_extended && arm64_bits(word, 15, 1);
		scan->loaded = (int)result;
	} else if (out->transfer == TRANSFER_JUMP && !out->target && scan->loaded == (int)first) {
		out->table = *table;
	}
	if (out->transfer != TRANSFER_NONE)
		*table = (struct jump_table){ 0 };
	scan_for_bound(scan, word, out);
}

void decode_arm64(struct cursor bytes, uint64_t address, struct table_scan *scan,
                  instruction_list *out)
{
	for (; bytes.left >= 4; address += 4) {
		uint32_t word = cursor_uint(&bytes, 4);
		struct instruction instruction = decode_arm64_word(word, address);

		scan_for_table(scan, word, &instruction);
		vec_push(out, instruction);
	}
}
