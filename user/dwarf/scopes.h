/* The functions and inlined calls of one DWARF unit, by address. */
#pragma once

#include "dwarf/dwarf_view.h"
#include "elf/identity.h"

#define NO_SCOPE UINT32_MAX

struct scope {
	Dwarf_Die die;
	uint32_t parent; /* what this was inlined into; NO_SCOPE for a function */
};

/* From here to the next boundary, `scope` is the innermost. */
struct scope_boundary {
	uint64_t address;
	uint32_t scope;
};

struct scopes {
	VEC(struct scope) all;
	VEC(struct scope_boundary) boundaries;
};

/* A unit's entries, and what it takes to find their addresses. */
struct unit_entries {
	Dwarf_Die unit;
	const struct identity *code;
	struct work *work;
	/* For a split unit, whose ranges count from an address that only its skeleton has: */
	Dwarf_Addr outside_base;
	struct cursor range_lists;
};

void scopes_read(struct scopes *scopes, struct unit_entries *entries);
void scopes_free(struct scopes *scopes);
/* The innermost scope at address, or NO_SCOPE. */
uint32_t scopes_find(const struct scopes *scopes, uint64_t address);

struct address_range {
	uint64_t start, end;
};
typedef VEC(struct address_range) address_ranges;

/* Replaces out with the entry's ranges, less those of code that the linker discarded. */
void live_ranges_of(Dwarf_Die *die, const struct unit_entries *entries, address_ranges *out);
