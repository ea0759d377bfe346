/* The sampler's decoder of instruction lengths, against Zydis. */
#include <Zydis/Zydis.h>
#include <linux/types.h>
#include <stdbool.h>

#include "unit.h"

#define VERIFIED_ONCE static
#include "runtimes/x86_shape.bpf.h"

/* What no compiler for Java emits: privileged and obsolete instructions, and odd prefixes. */
static bool is_exotic(const ZydisDecodedInstruction *theirs)
{
	for (int i = 0; i < theirs->raw.prefix_count; i++)
		if (theirs->raw.prefixes[i].type == ZYDIS_PREFIX_TYPE_IGNORED)
			return true;
	return theirs->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ||
	       theirs->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP ||
	       theirs->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
	       theirs->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
	       theirs->meta.isa_ext == ZYDIS_ISA_EXT_SSE4A ||
	       theirs->meta.isa_ext == ZYDIS_ISA_EXT_AMD3DNOW ||
	       (theirs->raw.disp.size == 32 && theirs->address_width == 32);
}

static void lengths_are_those_of_a_full_decoder(void **state)
{
	static const char *const starts[] = { "",         "\x48",     "\x66",     "\x66\x49",
		                              "\x0f",     "\xf3\x0f", "\x0f\x38", "\x66\x0f\x3a",
		                              "\xc5",     "\xc4\xe2", "\xc4\xe3", "\xc4\xe1",
		                              "\x62\xf1", "\x62\xf2", "\x62\xf3" };
	ZydisDecoder decoder;
	uint64_t seed = 1, compared = 0;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t i = 0; i < 300000; i++) {
		const char *start = starts[i % ARRAY_LEN(starts)];
		struct x86_shape shape = { 0 };
		ZydisDecodedInstruction theirs;

		for (size_t at = 0; at < SHAPE_BYTES; at++)
			shape.bytes[at] =
				at < strlen(start) ? (uint8_t)start[at] : random_below(&seed, 256);
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, shape.bytes,
		                                              SHAPE_BYTES, &theirs)) ||
		    is_exotic(&theirs) || !decode_shape(&shape))
			continue;
		if (shape.length != theirs.length)
			fail_msg("%s has %u bytes, and not %u",
			         ZydisMnemonicGetString(theirs.mnemonic), theirs.length,
			         shape.length);
		if (theirs.raw.imm[0].is_relative)
			assert_int_equal(shape.operand, theirs.raw.imm[0].value.s);
		compared++;
	}
	assert_true(compared > 90000);
}

RUN_TESTS(TEST(lengths_are_those_of_a_full_decoder))
