/*
 * libdw keeps a copy of the abbreviations for each unit, however many units share them, and goes
 * through an abbreviation's attributes for each entry, even if they take no room there.
 */
#pragma once

#include "dwarf/dwarf_view.h"

/* Fails if that would take far more memory or time than the size of the sections explains. */
struct error *abbreviations_check(Dwarf *dwarf, const struct dwarf_parts *parts);
