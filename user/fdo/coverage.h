/* How much of what was observed of a binary a line profile can use, and what would help. */
#pragma once

#include "fdo/line_profile.h"

/*
 * Notes how many samples can be used, and why the others cannot. Gives the former; an error if
 * there are none.
 */
struct error *coverage_report(const struct observed *observed, const struct program_source *source,
                              bool is_for_gcc, const char *path, struct notes *notes,
                              uint64_t *used);
