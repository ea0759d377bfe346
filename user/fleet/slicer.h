/*
 * Cuts the stream of samples wherever a window or a requested profile begins or ends, and adds each
 * slice to all that are open. So they overlap freely, and none has a gap.
 */
#pragma once

#include "collect/collector.h"
#include "fleet/channel.h"

struct pull {
	int socket; /* for the answer */
	uint64_t due;
	struct profile *sum;
};

struct slicer {
	const struct collector_options *options;
	struct notes *notes;
	struct collector *collector;
	struct profile *collected, *window;
	uint64_t run, windows;
	uint64_t epoch_offset_ns; /* from the monotonic clock */
	VEC(struct pull) pulls;
};

/* Starts sampling. Called again, it replaces all that is in the kernel, and the window goes on. */
struct error *slicer_start(struct slicer *slicer);
void slicer_free(struct slicer *slicer);

/* Free *window. */
struct error *slicer_end_window(struct slicer *slicer, struct profile **window);
/* Takes over socket. */
struct error *slicer_begin_pull(struct slicer *slicer, int socket, uint32_t seconds);
/* Answers those that are due by that time on the monotonic clock. */
struct error *slicer_end_pulls(struct slicer *slicer, uint64_t now);
/* NEVER if there is no pull. */
uint64_t slicer_next_due(const struct slicer *slicer);
