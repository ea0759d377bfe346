/* --for: a compiler profile under the names that the next build gives its functions. */
#pragma once

#include "export/export.h"
#include "fdo/line_profile.h"

/* Call it before any build is added to the profile. Without --for, neither does anything. */
struct error *next_build_open(const struct export_job *job, struct line_profile *profile);
/* Notes how much of the finished profile was renamed, and what could not be. */
void next_build_report(const struct export_job *job, const struct line_profile *profile);
