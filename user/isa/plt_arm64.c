/*
 * A stub is: [bti c;] adrp x16; ldr x17, [x16, #N]; [add x16;] [autia1716;] br x17. The header is
 * the same, but first saves a pair of registers.
 */
#include "isa/arm64.h"
#include "isa/plt_stubs.h"

#define LANDING_PAD 0xd503245f /* bti c */
#define JUMP 0xd61f0220        /* br x17 */
#define TLS_JUMP 0xd61f0040    /* br x2 */

static bool saves_pair(uint32_t word)
{
	return (word & 0xffff83e0) == 0xa9bf03e0; /* stp ..., [sp, #-16]! */
}

void plt_list_arm64(struct cursor code, uint64_t address, stub_list *out)
{
	uint64_t registers[32] = { 0 };
	struct stub stub = { 0 };

	for (; code.left >= 4; address += 4) {
		uint32_t word = cursor_uint(&code, 4);
		bool loads_page = (word & 0x9f00001f) == 0x90000010; /* adrp x16 */

		if (!stub.address && (word == LANDING_PAD || saves_pair(word) || loads_page))
			stub.address = address;
		stub.is_shared |= saves_pair(word);
		if (loads_page)
			arm64_track_address(registers, word, address);
		if ((word & 0xffc003ff) == 0xf9400211 && !stub.is_shared) /* ldr x17, [x16, #N] */
			stub.slot = registers[16] + (uint64_t)arm64_bits(word, 10, 12) * 8;
		if ((word == JUMP || word == TLS_JUMP) && stub.address) {
			stub.size = address + 4 - stub.address;
			vec_push(out, stub);
			stub = (struct stub){ 0 };
		}
	}
}

/* Only the stubs that enter the dynamic loader use the stack, for one pair of registers. */
void plt_visit_depths_arm64(struct cursor code, uint64_t address, plt_depth_visitor visit,
                            void *context)
{
	for (int32_t depth = 0; code.left >= 4; address += 4) {
		uint32_t word = cursor_uint(&code, 4);

		visit(address, depth, context);
		if (saves_pair(word))
			depth = 16;
		else if (word == JUMP || word == TLS_JUMP)
			depth = 0;
	}
}
