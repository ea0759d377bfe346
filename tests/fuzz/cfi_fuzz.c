/* An ELF file's unwind table: from call frame information, the PLT, and rules derived from code. */
#include "input_files.h"
#include "isa/effects.h"
#include "unwind/unwind_table.h"
#include "unwind_checks.h"

#define ARM64_REGISTERS 32

/* Tables are only made for the machine at hand, so no other input here reaches this decoder. */
static void decode_as_arm64(struct cursor code)
{
	for (struct effects effects; code.left; cursor_bytes(&code, 4)) {
		if (!effects_of_arm64(code, 0, &effects))
			continue;
		REQUIRE(effects.count <= MAX_OPERATIONS && !(effects.clobbered >> ARM64_REGISTERS));
		for (int i = 0; i < effects.count; i++)
			REQUIRE(effects.operations[i].kind == OPERATION_STORE ||
			        effects.operations[i].subject <= ARM64_REGISTERS);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_close int fd = input_files_write(data, size);
	auto_buffer struct buffer table = { 0 };

	if (!failed(unwind_table_build(fd, &input_place, NULL, &table)))
		require_sound_table(&table);
	decode_as_arm64(cursor_over(data, size));
	return 0;
}
