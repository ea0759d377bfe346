/* Whether a compiler's profile rests on enough samples. docs/speed-ups.md has the measurements. */
#pragma once

#include "export/export.h"

/* Notes the verdict for the job's builds together, and how to get more if they are too few. */
void sufficiency_note(const struct export_job *job);
/* What the user can do to have more samples. */
const char *sufficiency_remedy(const struct export_options *options);
