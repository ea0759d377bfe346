/*
 * A capture that was made of a perf.data without its binaries has their build IDs, but not their
 * segments, which turn offsets into addresses. This adds those once a binary is at hand.
 */
#pragma once

#include "export/export.h"

bool layout_is_missing(const struct binary *binary);
/*
 * From --binary and --binary-dir, from where the binary ran, from perf's cache, or from another
 * input that had the same build. It may renumber the profile's rows.
 */
struct error *layouts_complete(struct profile *profile, const struct export_options *options);
/* From other inputs alone, so that each build has one row. It opens no file. */
struct error *layouts_join(struct profile *profile);
/* Notes that the samples of a binary without a layout are left out, since `folder` lacks it. */
void layout_note_missing(const struct profile *profile, uint32_t binary, const char *folder,
                         struct notes *notes);
