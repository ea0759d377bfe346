/* The agent's loop: it samples, cuts windows, keeps the spool, and serves the network process. */
#pragma once

#include "collect/collector.h"
#include "fleet/courier.h"
#include "fleet/memory_plan.h"
#include "fleet/network.h"
#include "fleet/request.h"
#include "fleet/slicer.h"
#include "os/timer.h"

struct agent_options {
	struct collector_options collector;
	struct spool_options spool;
	struct network_options network;
	const char *target; /* in words */
	uint64_t window_ns;
};

struct agent_totals {
	uint64_t windows, samples, unnamed, lost, cut[CUT_REASONS];
	uint64_t unwritten_windows, unwritten_samples;
	uint64_t compacted, pulls;
	uint64_t last_window_ns, lowest_frequency; /* the end and the lowest rate of that window */
};

struct asked_pull {
	int socket;
	uint32_t seconds;
};

struct agent {
	const struct agent_options *options;
	struct notes notes; /* for the caller to print and empty */
	struct network network;
	struct spool spool;
	struct collector_options sampling; /* as in the options, with our limit and waiter */
	struct collector *collector;
	struct profile *collected; /* since the last slice */
	struct slicer slicer;
	VEC(struct asked_pull) asked_pulls; /* that have yet to begin */
	struct courier couriers[SINK_COUNT];
	struct timer window;
	/*
	 * The samples of windows that could not be written. The next one that can counts them lost.
	 */
	uint64_t unreported;
	struct memory_plan memory;
	uint64_t last_window_bytes; /* in memory */
	int stopping;               /* see stop_guard.h */
	uint64_t gives_up_at;       /* when it stops waiting for files; NEVER until it is to stop */

	/* For health.h: */
	struct error *write_error; /* of the last window, or NULL */
	bool lacks_target;         /* when that ended */
	unsigned troubles;         /* a bit for each that has been logged */
	struct agent_totals totals;
};

/* Call while there is one thread. Close it even if this fails. */
struct error *agent_open(struct agent *agent, const struct agent_options *options);
void agent_close(struct agent *agent);

/*
 * Replaces all that is in the kernel. The window goes on without a gap. If the new programs cannot
 * be loaded, the old ones stay.
 */
struct error *agent_restart_sampling(struct agent *agent);
/* Waits until there is something to do or `fd` is readable, and does it. */
struct error *agent_step(struct agent *agent, int fd);
/* Writes the last window, and gives the deliveries a few seconds. */
struct error *agent_flush(struct agent *agent);
/* In Prometheus's text format. */
void agent_write_metrics(const struct agent *agent, struct buffer *out);
