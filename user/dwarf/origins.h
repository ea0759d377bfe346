/*
 * The functions that one unit's code was made from. A clone or an inlined copy of a function has an
 * entry of its own, which refers to the function's: its abstract origin.
 */
#pragma once

#include "base/table.h"
#include "dwarf/scopes.h"

struct origin {
	const void *entry;     /* where its DWARF entry lies in memory */
	uint32_t standalone;   /* the scope of a copy that is not inlined, or NO_SCOPE */
	uint32_t closure_line; /* once has_closure_line */
	bool has_closure_line;
};

struct origins {
	TABLE(struct origin) all;
};

void origins_read(struct origins *origins, const struct scopes *scopes);
/* Accepts one that is zeroed. */
void origins_free(struct origins *origins);

/* The scope of a copy of the scope's function that is not inlined, or NO_SCOPE. */
uint32_t origins_standalone(struct origins *origins, struct scope *scope);
/* For a member of a lambda's class: the line on which the lambda begins. Otherwise 0. */
uint32_t origins_closure_line(struct origins *origins, struct scope *scope);

/* The abstract origin of an entry, which is the entry itself if it is no copy. */
Dwarf_Die origin_of(const Dwarf_Die *die);
