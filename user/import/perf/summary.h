/* What a profile says about its recording as a whole, and what the user should know it lacks. */
#pragma once

#include "import/perf/reader.h"

/* Sets the profile's struct recording, its losses and its window. `event` is the first chosen. */
void summary_fill(struct profile *profile, const struct perf_recording *recording,
                  const struct perf_event *event);
void summary_note_gaps(const struct profile *profile, const struct perf_recording *recording,
                       const struct perf_event *event, struct notes *notes);
