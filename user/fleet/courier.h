/*
 * Has the spool's windows delivered to one sink, oldest first. It backs off while the sink fails,
 * and pauses just one series if that is all that the sink refuses.
 */
#pragma once

#include "fleet/sinks/delivery.h"
#include "fleet/spool.h"

/* The wait after a run of failures. Times are on the monotonic clock; all 0 if nothing fails. */
struct back_off {
	uint64_t since;      /* the first of those tries began */
	uint64_t length_ns;  /* doubles with each failure */
	uint64_t until;      /* the next try */
	uint64_t not_before; /* what the back end itself asked for */
	char reason[MAX_REASON];
};

struct paused_series {
	uint64_t series;
	struct back_off back_off;
};

struct courier {
	size_t sink; /* an index of `sinks` */
	struct spool *spool;
	int channel; /* to the sink's sender; -1 if the sink is off */

	char *under_way;        /* the name of the window that is being sent, or NULL */
	uint64_t serial, began; /* of that delivery */
	uint64_t busy_since;    /* when it last had nothing to send; 0 if it has nothing now */
	struct back_off back_off;
	VEC(struct paused_series) paused;
	bool has_accepted, has_rejected; /* a part of that delivery */
	uint64_t rejecting_since;        /* 0 unless the last window had a part rejected */
	char rejection[MAX_REASON];

	uint64_t delivered, failures, rejected, rejected_samples;
	uint64_t last_accepted_ns; /* on the wall clock */
};

void courier_free(struct courier *courier);
/* Takes in receipts, and starts the next delivery if it is due. */
void courier_run(struct courier *courier, struct notes *notes);
/* When courier_run has work other than a receipt or a new window; NEVER if it has none. */
uint64_t courier_next_due(const struct courier *courier);
/* Ends the waits that we chose ourselves, for one last try. Retry-After still holds. */
void courier_hurry(struct courier *courier);
/* How many windows await the sink. */
uint64_t courier_backlog(const struct courier *courier);
/* Why some or all data has not been arriving for a while, or NULL. */
const char *courier_trouble(const struct courier *courier);
