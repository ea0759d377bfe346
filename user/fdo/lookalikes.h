/*
 * What a new build seems to call the functions of a profile that it lacks by name. This only
 * informs the user; renamer.h has the stricter rules by which a profile is rewritten.
 *
 * `names` has the outline's index for each of the profile's names.
 */
#pragma once

#include "fdo/staleness.h"

/*
 * GCC's DWARF has the symbol of a local C++ function only if it was not inlined everywhere, and
 * that differs between builds. This points the profile's name to the one that the outline has.
 */
void lookalikes_resolve_gcc_names(const struct outline *outline, const struct line_profile *profile,
                                  uint32_t *names);
/* Turns functions that are gone into ones that are renamed. `positions` are the profile's. */
void lookalikes_find_new_names(struct staleness *staleness, const struct line_profile *profile,
                               const uint32_t *names, const struct positions *positions);
