/* Works out, from a running JVM's tables, what the sampler and the readers of names need of it. */
#pragma once

#include "runtime/hotspot_tables.h"
#include "runtime_abi.h"

#define HOTSPOT_VERSIONS "17, 21 and 25"

/* Offsets that only the loader uses. */
struct hotspot_names_layout {
	uint32_t const_method_flags, const_method_words;
	uint32_t source_file_index, pool_length;
	uint32_t symbol_length, symbol_text;
	uint32_t nmethod_method;
	uint32_t point_end, point_scope, point_size; /* PcDesc */
	/* To 21, these three are in the blob. `scopes` is an address, and the rest are offsets. */
	uint32_t metadata, scopes, points, points_end;
	/* In 25 the scopes follow the points, and the metadata the relocations, in blocks apart. */
	uint32_t immutable_data, immutable_size, mutable_data, mutable_size, relocations_size;
};

struct hotspot {
	uint32_t version;
	struct hotspot_vm vm; /* without its number */
	struct hotspot_names_layout layout;
	uint64_t stub_list; /* as in the tables */
};

/* An error with the os_code EAGAIN means that the JVM is still starting. */
struct error *hotspot_describe(struct process_memory *memory, struct hotspot_tables *tables,
                               struct hotspot *out);
