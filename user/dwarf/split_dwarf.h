/* The units that -gsplit-dwarf leaves in .dwo files, or in one .dwp package beside the binary. */
#pragma once

#include "dwarf/dwarf_view.h"
#include "dwarf/scopes.h"
#include "elf/debug_file.h"

struct split_dwarf;

/* The arguments must outlive the result. `main` has the sections of the binary itself. */
struct split_dwarf *split_dwarf_new(const struct dwarf_parts *main, const struct file_place *binary,
                                    const struct debug_search *search, struct work *work);
/* Accepts NULL. Ends the life of every unit that was returned. */
void split_dwarf_free(struct split_dwarf *split);

/* Whether the unit's entries are in another file. */
bool is_skeleton(Dwarf_Die *unit);
struct error *split_dwarf_open_unit(struct split_dwarf *split, Dwarf_Die *skeleton,
                                    struct unit_entries *out);
