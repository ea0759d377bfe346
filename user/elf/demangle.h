#pragma once

#include <stdbool.h>

/*
 * A C++ or Rust linkage name as its source spells it, without parameters; else, or past the limits
 * on length and time, a copy. Free it.
 */
char *demangle(const char *name);
/*
 * GCC's DWARF gives an inlined constructor or destructor one name for all of its variants (C4, D4).
 * This gives that of the base variant (C2, D2), or a copy of any other name. Free it.
 */
char *base_variant_of(const char *name);
/* Whether a linkage name is that of a constructor or a destructor, in any variant. */
bool is_constructor_or_destructor(const char *name);
