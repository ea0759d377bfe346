/* Counts by pseudo-probe, nested by inlining, and summed over the builds of one program. */
#pragma once

#include "fdo/line_profile.h"
#include "fdo/probe_table.h"

struct probe_profile;

/* The profile that it fills stays the caller's. There, a line's offset is a probe's index. */
struct probe_profile *probe_profile_new(struct line_profile *lines);
void probe_profile_free(struct probe_profile *profile);
DEFINE_AUTO(probe_profile, probe_profile_free)

/*
 * Adds one build. Unless the counts are estimated, the other probes of a function that ran get 0.
 */
void probe_profile_add(struct probe_profile *profile, const struct executions *executions,
                       const struct probe_table *table);
/*
 * Fills the line profile, once all builds are added. Where they differ in a function's checksum,
 * only the counts of the version that has most are kept. Notes what is left out, and fails if all
 * is.
 */
struct error *probe_profile_finish(struct probe_profile *profile, struct notes *notes);
