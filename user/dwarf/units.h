/* The inside of a debuginfo, which the files of this folder share. */
#pragma once

#include "dwarf/debuginfo.h"
#include "dwarf/line_table.h"
#include "dwarf/origins.h"
#include "dwarf/split_dwarf.h"

/* The discriminator of an inlined call. Older copies of dwarf.h lack it. */
#define ATTRIBUTE_CALL_DISCRIMINATOR 0x2136

struct unit {
	Dwarf_Die die; /* has the lines */
	struct unit_entries entries;
	uint32_t clang_version;
	bool is_read, is_from_llvm, is_assembly, describes_functions;
	struct scopes scopes;
	struct origins origins; /* read when a function is first described */
	struct line_table lines;
	struct file_table files;
};

struct unit_range {
	uint64_t start, end;
	uint32_t unit;
};

/* The files of a unit that has declarations and no code, as link-time optimization leaves. */
struct declaring_unit {
	const Dwarf_CU *unit;
	struct file_table files;
};

struct dwarf_file {
	struct elf_file *file;
	struct dwarf_parts parts;
	struct dwarf_view *view;
};

struct debuginfo {
	struct debuginfo_source source;
	struct dwarf_file main, shared;
	struct split_dwarf *split;
	struct error *first_error;
	struct work work;
	struct buffer file_name;
	VEC(struct unit) units;
	VEC(struct unit_range) ranges;
	TABLE(struct declaring_unit) declaring;
};

/* Finds the entries of a split unit. False, with info->first_error set, if they cannot be read. */
bool unit_open(struct debuginfo *info, struct unit *unit);
/* Reads its lines, files and scopes. */
void unit_read(struct debuginfo *info, struct unit *unit);
/* Lets go of what was read, which is read again when it is next needed. */
void unit_forget(struct unit *unit);
/* The path of the file that declares an entry, or NULL. It lasts until the next call. */
const char *unit_declared_file(struct debuginfo *info, struct unit *unit, Dwarf_Die *die);
/* Sets the frame's name and start line. */
void frame_describe(struct source_frame *frame, Dwarf_Die *die);
