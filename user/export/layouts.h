/*
 * A capture that was made of a perf.data without its binaries has their build IDs, but not their
 * segments, which turn offsets into addresses. This adds those once a binary is at hand.
 */
#pragma once

#include "export/export.h"

/* From --binary and --binary-dir. It may renumber the profile's rows. */
struct error *layouts_complete(struct profile *profile, const struct export_options *options);
