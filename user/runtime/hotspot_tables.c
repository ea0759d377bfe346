#include "runtime/hotspot_tables.h"

#include <stdio.h>
#include <string.h>

#include "elf/symtab.h"

#define MAX_NAME 128

static const char *const symbol_names[HOTSPOT_SYMBOLS] = {
	[HOTSPOT_FIELDS] = "gHotSpotVMStructs",
	[HOTSPOT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[HOTSPOT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[HOTSPOT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[HOTSPOT_FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[HOTSPOT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[HOTSPOT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[HOTSPOT_TYPES] = "gHotSpotVMTypes",
	[HOTSPOT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[HOTSPOT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[HOTSPOT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
	[HOTSPOT_STUBS] = "_ZN12StubCodeDesc5_listE",
};

/* Stops once it has all. */
static bool note_symbol(const GElf_Sym *symbol, const char *name, void *context)
{
	uint64_t *addresses = context;
	bool has_all = true;

	for (int i = 0; i < HOTSPOT_SYMBOLS; i++) {
		if (!addresses[i] && !strcmp(name, symbol_names[i]))
			addresses[i] = symbol->st_value;
		has_all &= addresses[i] != 0;
	}
	return has_all;
}

struct error *hotspot_find_symbols(const struct elf_file *library, uint64_t bias,
                                   uint64_t addresses[HOTSPOT_SYMBOLS])
{
	memset(addresses, 0, HOTSPOT_SYMBOLS * sizeof(*addresses));
	elf_file_visit_symbols(library, note_symbol, addresses);
	for (int i = 0; i < HOTSPOT_SYMBOLS; i++) {
		if (!addresses[i] && i != HOTSPOT_STUBS)
			return error_new("it has no %s, so it is not HotSpot", symbol_names[i]);
		addresses[i] += addresses[i] ? bias : 0;
	}
	return NULL;
}

/* The first value of a name stands. */
static void add_value(struct hotspot_tables *tables, const char *name, uint64_t value)
{
	if (strings_intern(&tables->names, name) == tables->values.len)
		vec_push(&tables->values, value);
}

/* `shape` has the values of the symbols. An entry without a type ends a table. */
static void read_fields(struct process_memory *memory, const uint64_t *shape,
                        struct hotspot_tables *tables)
{
	uint64_t entry = shape[HOTSPOT_FIELDS];

	for (int i = 0; entry && i < MAX_HOTSPOT_ENTRIES;
	     i++, entry += shape[HOTSPOT_FIELD_STRIDE]) {
		uint64_t type_at = memory_word(memory, entry + shape[HOTSPOT_FIELD_TYPE]);
		char type[MAX_NAME], field[MAX_NAME], name[2 * MAX_NAME + 2];

		if (!type_at)
			break;
		memory_string(memory, type_at, type, sizeof(type));
		memory_string(memory, memory_word(memory, entry + shape[HOTSPOT_FIELD_NAME]), field,
		              sizeof(field));
		snprintf(name, sizeof(name), "%s::%s", type, field);

		bool is_static = memory_uint(memory, entry + shape[HOTSPOT_FIELD_IS_STATIC], 4);

		add_value(tables, name,
		          memory_word(memory, entry + shape[is_static ? HOTSPOT_FIELD_ADDRESS
		                                                      : HOTSPOT_FIELD_OFFSET]));
	}
}

static void read_types(struct process_memory *memory, const uint64_t *shape,
                       struct hotspot_tables *tables)
{
	uint64_t entry = shape[HOTSPOT_TYPES];

	for (int i = 0; entry && i < MAX_HOTSPOT_ENTRIES;
	     i++, entry += shape[HOTSPOT_TYPE_STRIDE]) {
		uint64_t name_at = memory_word(memory, entry + shape[HOTSPOT_TYPE_NAME]);
		char name[MAX_NAME];

		if (!name_at)
			break;
		memory_string(memory, name_at, name, sizeof(name));
		add_value(tables, name, memory_word(memory, entry + shape[HOTSPOT_TYPE_SIZE]));
	}
}

void hotspot_tables_read(struct process_memory *memory, const uint64_t symbols[HOTSPOT_SYMBOLS],
                         struct hotspot_tables *out)
{
	uint64_t shape[HOTSPOT_SYMBOLS];

	*out = (struct hotspot_tables){ .stub_list = symbols[HOTSPOT_STUBS] };
	strings_init(&out->names);
	vec_push(&out->values, 0);
	for (int i = 0; i < HOTSPOT_SYMBOLS; i++)
		shape[i] = symbols[i] ? memory_word(memory, symbols[i]) : 0;
	read_fields(memory, shape, out);
	read_types(memory, shape, out);
}

void hotspot_tables_free(struct hotspot_tables *tables)
{
	strings_free(&tables->names);
	vec_free(&tables->values);
}

uint64_t hotspot_need(struct hotspot_tables *tables, const char *name)
{
	uint32_t index = strings_find(&tables->names, name);

	if (index != NOT_FOUND)
		return tables->values.at[index];
	tables->missing = tables->missing ?: name;
	return 0;
}
