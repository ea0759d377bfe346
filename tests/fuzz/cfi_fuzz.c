/* An ELF file's unwind table: from call frame information, the PLT, symbols and code. */
#include "input_files.h"
#include "unwind/unwind_table.h"
#include "unwind_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_close int fd = input_files_write(data, size);
	auto_buffer struct buffer table = { 0 };

	if (!failed(unwind_table_build(fd, &input_place, NULL, &table)))
		require_sound_table(&table);
	return 0;
}
