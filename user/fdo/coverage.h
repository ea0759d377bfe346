/* How much of what was observed of a binary a compiler's profile can use, and what would help. */
#pragma once

#include "fdo/line_profile.h"
#include "fdo/probe_table.h"

/* A problem that affects fewer than this percentage of the samples is not reported. */
#define NOTEWORTHY_PERCENT 5

/*
 * Notes how many samples can be used, and why the others cannot. Gives the former; an error if
 * there are none.
 */
struct error *coverage_report(const struct observed *observed, const struct program_source *source,
                              bool is_for_gcc, const char *path, struct notes *notes,
                              uint64_t *used);
/* The same for a profile by pseudo-probe. */
struct error *coverage_report_probes(const struct observed *observed,
                                     const struct probe_table *probes, enum count_method method,
                                     const char *path, struct notes *notes, uint64_t *used);

/* How many samples the binary has. With branch records, this and the next two count ranges. */
uint64_t coverage_all(const struct observed *observed);
/* How many are in functions with probes. */
uint64_t coverage_by_probes(const struct observed *observed, const struct probe_table *probes);
/* How many of the others have a source line that clang can use. probes may be NULL. */
uint64_t coverage_by_lines_alone(const struct observed *observed, const struct probe_table *probes,
                                 const struct program_source *source);
