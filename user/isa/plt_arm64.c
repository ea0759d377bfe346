/* A stub is: [bti c;] adrp x16; ldr x17, [x16, #N]; add x16; [autia1716;] br x17. */
#include "isa/plt_stubs.h"

#define LANDING_PAD 0xd503245f /* bti c */
#define JUMP 0xd61f0220        /* br x17 */
#define TLS_JUMP 0xd61f0040    /* br x2 */

static uint64_t page_of(uint64_t adrp, uint64_t address)
{
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	return (address & ~UINT64_C(0xfff)) + ((int64_t)(pages << 43) >> 31);
}

void plt_list_arm64(struct cursor code, uint64_t address, stub_list *out)
{
	struct stub stub = { 0 };

	for (uint64_t word, before = 0; code.left >= 4; address += 4, before = word) {
		word = cursor_uint(&code, 4);
		if ((word & 0x9f00001f) == 0x90000010) { /* adrp x16 */
			stub.slot = page_of(word, address);
			stub.address = before == LANDING_PAD ? address - 4 : address;
		} else if ((word & 0xffc003ff) == 0xf9400211) { /* ldr x17, [x16, #N] */
			stub.slot += (word >> 10 & 0xfff) * 8;
		} else if (word == JUMP && stub.address) {
			vec_push(out, { .slot = stub.slot,
			                .address = stub.address,
			                .size = address + 4 - stub.address });
			stub.address = 0;
		}
	}
}

/* Only the stubs that enter the dynamic loader use the stack, for one pair of registers. */
void plt_visit_depths_arm64(struct cursor code, uint64_t address, plt_depth_visitor visit,
                            void *context)
{
	for (int32_t depth = 0; code.left >= 4; address += 4) {
		uint64_t word = cursor_uint(&code, 4);

		visit(address, depth, context);
		if ((word & 0xffff83e0) == 0xa9bf03e0) /* stp ..., [sp, #-16]! */
			depth = 16;
		else if (word == JUMP || word == TLS_JUMP)
			depth = 0;
	}
}
