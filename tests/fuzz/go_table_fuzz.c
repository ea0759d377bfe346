/* Go's pclntab, to symbols, to lines and to an unwind table. */
#include "base/units.h"
#include "elf/go_lines.h"
#include "unwind/go_rules.h"
#include "unwind_checks.h"

/* The input also serves as the functions' data, which a real file has elsewhere. */
static void look_up_lines(const struct go_table *table, struct cursor input)
{
	const struct go_lines lines = { .table = *table, .function_data = input };
	auto_vec go_frame_list frames = { 0 };

	for (uint64_t inside = 0; inside < 256; inside += 8) {
		if (!go_lines_lookup(&lines, table->text + inside, &frames))
			continue;
		REQUIRE(frames.len);
		vec_each (frame, &frames) {
			read_through(frame->name);
			read_through(frame->file);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct segment text = { .offset = 4 * KIB, .address = MIB, .size = MIB };
	const struct identity code = { .code = { .at = &text, .len = 1 } };
	struct go_table go;

	if (!go_table_parse(cursor_over(data, size), &go))
		return 0;

	AUTO(symtab) symbols = symtab_new();
	AUTO(unwind_builder) builder = unwind_builder_new(&code, size);
	auto_buffer struct buffer table = { 0 };

	go.text = text.address;
	go_table_add_symbols(&go, symbols);
	symtab_seal(symbols);
	for (uint64_t inside = 0; inside < 256; inside += 16)
		read_through(symtab_lookup(symbols, go.text + inside, NULL));
	look_up_lines(&go, cursor_over(data, size));
	go_rules_add(&go, builder);
	if (!failed(unwind_builder_pack(builder, &table)))
		require_sound_table(&table);
	return 0;
}
