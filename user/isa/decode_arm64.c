/* Jump tables are not read here. Their cases are found as the blocks that nothing else leads to. */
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

void decode_arm64(struct cursor bytes, uint64_t address, instruction_list *out)
{
	for (; bytes.left >= 4; address += 4) {
		uint64_t word = cursor_uint(&bytes, 4);
		const struct pattern *pattern = patterns;

		while ((word & pattern->mask) != pattern->bits)
			pattern++;

		struct instruction instruction = { .address = address,
			                           .size = 4,
			                           .transfer = pattern->transfer,
			                           .work = pattern->work };
		int spare = 64 - pattern->offset_bits;

		if (pattern->offset_bits)
			instruction.target =
				address +
				4 * ((int64_t)(word >> pattern->offset_at << spare) >> spare);
		vec_push(out, instruction);
	}
}
