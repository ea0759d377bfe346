/* The builds that a compiler format describes: of a program and its libraries, in any releases. */
#pragma once

#include "export/export.h"
#include "fdo/probe_profile.h"

/*
 * Fills job->builds. Each has its image, unless the format can do without. Notes what is left out.
 */
struct error *builds_choose(struct export_job *job, const struct format *format,
                            const struct image_source *open_images);
void builds_free(struct export_job *job);
/* Sums them at source level, and notes how much of each could be used. */
struct error *builds_add_lines(const struct export_job *job, struct line_profile *profile);
/*
 * A profile for clang is either by line or by pseudo-probe. This reads the builds' probes, and says
 * whether to use them: unless more of the samples are in code that has only lines.
 */
bool builds_choose_probes(const struct export_job *job);
/* As builds_add_lines, after builds_choose_probes. It finishes the profile. */
struct error *builds_add_probes(const struct export_job *job, struct probe_profile *profile);
/* Fails if these are fewer than --min-samples. */
struct error *builds_check_samples(const struct export_job *job, uint64_t samples);
struct error *builds_count_executions(const struct export_job *job, const struct build *build,
                                      bool is_for_probes, struct executions *out);
