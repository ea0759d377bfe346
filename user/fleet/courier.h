/* Has the spool's windows delivered to one destination, oldest first, and backs off while that
 * fails. */
#pragma once

#include "fleet/backends.h"
#include "fleet/spool.h"

struct courier {
	enum destination destination;
	const struct backends *backends;
	struct spool *spool;
	int channel; /* -1 if the destination is not in use */

	char *under_way; /* a window's name, or NULL */
	uint64_t serial;
	uint64_t retry_at, back_off_ns; /* both 0 unless the last try failed */
	uint64_t delivered, failures, rejected, rejected_samples;
};

/* Takes in receipts, and starts the next delivery if it is due. */
void courier_run(struct courier *courier, struct notes *notes);
uint64_t courier_backlog(const struct courier *courier);
