/* Samples without end: cuts windows, keeps the spool, has windows sent, and answers the HTTP
 * server. */
#pragma once

#include "fleet/courier.h"
#include "fleet/network.h"
#include "fleet/slicer.h"
#include "os/timer.h"

struct agent_options {
	struct collector_options collector;
	struct spool_options spool;
	struct backends backends;
	const char *target; /* in words */
	uint64_t window_ns;
};

struct agent_totals {
	uint64_t windows, samples, lost, cut[CUT_REASONS];
	uint64_t unwritten_windows, unwritten_samples;
	uint64_t compacted, pulls;
	uint64_t last_window_ns;
};

struct agent {
	const struct agent_options *options;
	struct notes notes; /* for the caller to print and empty */
	struct network network;
	struct spool spool;
	struct slicer slicer;
	struct courier couriers[DESTINATIONS];
	struct timer window;
	uint64_t unreported; /* samples of windows that could not be written, for the next that can
	                      */
	bool is_unwell;      /* the last window could not */
	struct agent_totals totals;
};

/* Call while there is one thread. Close it even if this fails. */
struct error *agent_open(struct agent *agent, const struct agent_options *options);
void agent_close(struct agent *agent);

/* Waits until there is something to do or `fd` is readable, and does it. */
struct error *agent_step(struct agent *agent, int fd);
/* Writes the last window, and gives the deliveries a few seconds. */
struct error *agent_flush(struct agent *agent);
/* In Prometheus's text format. */
void agent_write_metrics(const struct agent *agent, struct buffer *out);
