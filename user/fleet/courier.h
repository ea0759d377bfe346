/* Has the spool's windows delivered to one sink, oldest first, and backs off while that fails. */
#pragma once

#include "fleet/spool.h"

struct courier {
	size_t sink; /* an index of `sinks` */
	const struct sink_settings *settings;
	struct spool *spool;
	int channel; /* to the sink's sender; -1 if the sink is off */

	char *under_way;                /* the name of the window that is being sent, or NULL */
	uint64_t serial;                /* of that delivery */
	uint64_t retry_at, back_off_ns; /* both 0 unless the last try failed */
	uint64_t delivered, failures, rejected, rejected_samples;
};

/* Takes in receipts, and starts the next delivery if it is due. */
void courier_run(struct courier *courier, struct notes *notes);
/* How many windows await the sink. */
uint64_t courier_backlog(const struct courier *courier);
