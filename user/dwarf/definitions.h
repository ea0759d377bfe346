/* Each function that a binary's DWARF defines, once for each unit, however often it is inlined. */
#pragma once

#include "dwarf/debuginfo.h"

/* The text lasts until the visitor returns, and is empty where it is unknown. */
struct dwarf_definition {
	const char *name; /* the linkage name if there is one */
	const char *source_name;
	const char *scope; /* the namespaces and types around it, each followed by :: */
	const char *file;
	const char *unit; /* the path of the file that was compiled */
	uint32_t line;
};

typedef void (*definition_visitor)(const struct dwarf_definition *definition, void *context);
void debuginfo_visit_definitions(struct debuginfo *info, definition_visitor visit, void *context);
