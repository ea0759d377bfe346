/* Go's pclntab, to symbols and to an unwind table. */
#include "base/units.h"
#include "unwind/go_rules.h"
#include "unwind_checks.h"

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
	go_rules_add(&go, builder);
	if (!failed(unwind_builder_pack(builder, &table)))
		require_sound_table(&table);
	return 0;
}
