/*
 * Cuts the stream of samples wherever a window or a requested profile begins or ends, and adds each
 * slice to all that are open. So they overlap freely, and none has a gap.
 */
#pragma once

#include "base/notes.h"
#include "profile/profile.h"

struct pull {
	int socket; /* for the answer */
	uint64_t due;
	struct profile *sum;
};

/*
 * Gives all that was sampled since the last call as a new profile, with its times on the monotonic
 * clock.
 */
typedef struct error *take_slice_fn(void *source, bool ends_window, struct profile **slice);

struct slicer {
	/* Set these; the rest begins as 0. */
	take_slice_fn *take_slice;
	void *source;
	uint64_t run;          /* the id that its windows carry */
	uint64_t memory_limit; /* for the window, and for each pull */
	struct notes *notes;

	struct profile *window;
	uint64_t windows;
	uint64_t cut_at;          /* when the last slice ended */
	uint64_t epoch_offset_ns; /* from the monotonic clock */
	VEC(struct pull) pulls;
};

void slicer_free(struct slicer *slicer);

/*
 * Takes a slice now. Call it before the source is replaced, and the window goes on without a gap.
 */
struct error *slicer_cut(struct slicer *slicer);
/* Free *window. */
struct error *slicer_end_window(struct slicer *slicer, struct profile **window);
/*
 * Takes over socket, on which the profile or a refusal will be sent. If its other end is closed,
 * the pull gives up its place.
 */
struct error *slicer_begin_pull(struct slicer *slicer, int socket, uint32_t seconds);
/* Answers those that are due by that time on the monotonic clock. */
struct error *slicer_end_pulls(struct slicer *slicer, uint64_t now);
/* NEVER if there is no pull. */
uint64_t slicer_next_due(const struct slicer *slicer);
