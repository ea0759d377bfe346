/* Better names for the frames of a view, from the files that are at hand when it is written. */
#pragma once

#include "export/export.h"

/* From --binary, --binary-dir and the debug files. base, a second profile, may be NULL. */
struct error *names_improve(struct profile *profile, struct profile *base,
                            const struct export_options *options, struct notes *notes);
