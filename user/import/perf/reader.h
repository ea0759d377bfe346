/* Goes through a recording once, and leaves its samples counted by stack. */
#pragma once

#include "import/perf/order.h"
#include "import/perf/tally.h"

struct perf_recording {
	struct perf_header header;
	struct machine machine;
	struct tally tally;
	struct record_queue queue;

	char *path;        /* of the file that has the header */
	char *name;        /* for messages */
	bool is_in_folder; /* that file is the `data` of a directory */
	struct stat status;
	uint64_t digest; /* of its records */
	uint64_t lost_records, throttles;
	bool has_losses_by_event;
	bool is_cut; /* it ends within its records */
};

struct error *perf_recording_read(struct stream *input, struct perf_recording **out);
void perf_recording_free(struct perf_recording *recording);
DEFINE_AUTO(perf_recording, perf_recording_free)
