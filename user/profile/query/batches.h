/*
 * Loads a run of inputs on worker threads, in batches, and hands the batches back in order.
 *
 * A worker also sums its batch, which leaves the caller far fewer rows to add. It does so before
 * the earlier batches are in the ledger, so the caller must check that those windows are still new.
 */
#pragma once

#include "profile/query/loading.h"

struct batch {
	struct input *inputs;
	size_t count;
	struct loaded *loaded; /* for each input; NULL if they are left for the caller to load */
	struct profile *sum;   /* of those marked is_summed, through the filter; or NULL */
	struct notes notes;    /* from making that sum */
};

struct batches;

struct batches *batches_start(struct loader *loader, struct input *inputs, size_t count);
/* Waits for the next, and frees the one before. NULL at the end. */
struct batch *batches_next(struct batches *batches);
/* Cancels what is left. */
void batches_free(struct batches *batches);
DEFINE_AUTO(batches, batches_free)

/* Forgets what was loaded and summed. */
void batch_discard(struct batch *batch);
