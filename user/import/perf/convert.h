/* Makes a profile of one event of a recording that has been read. */
#pragma once

#include "import/import.h"
#include "import/perf/reader.h"

/* The paths that the recording names are looked up in `root`: a directory, or OWN_ROOT. */
struct error *perf_recording_convert(struct perf_recording *recording,
                                     const struct import_options *options, int root,
                                     struct notes *notes, struct profile **out);
