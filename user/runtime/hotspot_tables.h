/*
 * The tables in which HotSpot describes itself to debuggers: the offsets of its fields, the
 * addresses of its statics, and the sizes of its types. Some entries are filled in only as it
 * starts, so they are read from a running JVM.
 */
#pragma once

#include "base/string_pool.h"
#include "elf/elf_file.h"
#include "os/process_memory.h"

#define MAX_HOTSPOT_ENTRIES 8192 /* in each table */

/* The variables that lead to the tables, and to the list of stubs. */
enum hotspot_symbol {
	HOTSPOT_FIELDS,
	HOTSPOT_FIELD_STRIDE,
	HOTSPOT_FIELD_TYPE,
	HOTSPOT_FIELD_NAME,
	HOTSPOT_FIELD_IS_STATIC,
	HOTSPOT_FIELD_OFFSET,
	HOTSPOT_FIELD_ADDRESS,
	HOTSPOT_TYPES,
	HOTSPOT_TYPE_STRIDE,
	HOTSPOT_TYPE_NAME,
	HOTSPOT_TYPE_SIZE,
	HOTSPOT_STUBS, /* not exported, so it may be missing */
	HOTSPOT_SYMBOLS,
};

/* A value is an offset or an address under the name "Type::field", or a size under "Type". */
struct hotspot_tables {
	struct strings names;
	VEC(uint64_t) values; /* by name */
	uint64_t stub_list;   /* the address of its head, or 0 */
	const char *missing;  /* the first that hotspot_need did not find */
};

/* Finds those variables in libjvm.so, which lies `bias` above its link-time addresses. */
struct error *hotspot_find_symbols(const struct elf_file *library, uint64_t bias,
                                   uint64_t addresses[HOTSPOT_SYMBOLS]);

/* Ask `memory` whether it has failed. */
void hotspot_tables_read(struct process_memory *memory, const uint64_t symbols[HOTSPOT_SYMBOLS],
                         struct hotspot_tables *out);
void hotspot_tables_free(struct hotspot_tables *tables);

/* 0 if it is not there. `name` must be a constant. */
uint64_t hotspot_need(struct hotspot_tables *tables, const char *name);
