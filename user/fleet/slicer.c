#include "fleet/slicer.h"

#include "fleet/request.h"
#include "os/channel.h"
#include "os/clock.h"
#include "os/ready.h"
#include "os/timer.h"
#include "profile/capture/capture.h"
#include "profile/memory_limit.h"
#include "profile/query/merge.h"

/* The wall clock counts as stepped once it is this far from the monotonic one plus our offset. */
#define MIN_STEP_NS (100 * NS_PER_MS)
/*
 * A first slice of this size becomes the window, since a copy would double the peak of memory. A
 * smaller one is copied, which leaves out the binaries that had no sample.
 */
#define MIN_ADOPTED_BYTES (2 * MIB)

/*
 * Moves a finished sum from the monotonic clock to the wall clock. The offset stays while that runs
 * evenly, so that each window begins exactly where the last ended.
 */
static void date_sum(struct slicer *slicer, struct profile *sum)
{
	uint64_t before = clock_ns(CLOCK_MONOTONIC), wall = clock_ns(CLOCK_REALTIME),
		 after = clock_ns(CLOCK_MONOTONIC);
	uint64_t length = sum->recording.end_ns - sum->recording.start_ns;

	if (!slicer->epoch_offset_ns || llabs((int64_t)(wall - after - slicer->epoch_offset_ns)) >
	                                        (int64_t)(MIN_STEP_NS + after - before))
		slicer->epoch_offset_ns = wall - after;
	sum->recording.end_ns += slicer->epoch_offset_ns;
	/* A device without a battery may believe that it is 1970. */
	if ((int64_t)sum->recording.end_ns < (int64_t)length)
		sum->recording.end_ns = length;
	sum->recording.start_ns = sum->recording.end_ns - length;
}

static struct error *add_slice(const struct slicer *slicer, struct profile *sum,
                               const struct profile *slice)
{
	TRY(profile_merge(sum, slice, NULL));
	profile_enforce_limit(sum, slicer->memory_limit, slicer->notes);
	return NULL;
}

/* The server closes its end when the client has gone. */
static void drop_abandoned_pulls(struct slicer *slicer)
{
	for (size_t i = slicer->pulls.len; i-- > 0;) {
		struct pull *pull = &slicer->pulls.at[i];

		if (!fd_is_ready(pull->socket, POLLRDHUP, 0))
			continue;
		close(pull->socket);
		profile_free(pull->sum);
		*pull = slicer->pulls.at[--slicer->pulls.len];
	}
}

static struct error *cut(struct slicer *slicer, bool ends_window)
{
	AUTO(profile) slice = NULL;

	TRY(slicer->take_slice(slicer->source, ends_window, &slice));
	slicer->cut_at = slice->recording.end_ns;
	drop_abandoned_pulls(slicer);
	vec_each (pull, &slicer->pulls)
		TRY(add_slice(slicer, pull->sum, slice));
	if (!slicer->window && profile_bytes(slice) >= MIN_ADOPTED_BYTES) {
		slicer->window = take(slice);
		profile_enforce_limit(slicer->window, slicer->memory_limit, slicer->notes);
		return NULL;
	}
	slicer->window = slicer->window ? slicer->window : profile_new();
	return add_slice(slicer, slicer->window, slice);
}

struct error *slicer_cut(struct slicer *slicer)
{
	return cut(slicer, false);
}

void slicer_free(struct slicer *slicer)
{
	vec_each (pull, &slicer->pulls) {
		close(pull->socket);
		profile_free(pull->sum);
	}
	vec_free(&slicer->pulls);
	profile_free(slicer->window);
}

struct error *slicer_end_window(struct slicer *slicer, struct profile **window)
{
	TRY(cut(slicer, true));
	table_intern(&slicer->window->windows,
	             { .run = slicer->run, .first = slicer->windows, .last = slicer->windows });
	slicer->windows++;
	date_sum(slicer, slicer->window);
	*window = take(slicer->window);
	return NULL;
}

struct error *slicer_begin_pull(struct slicer *slicer, int socket, uint32_t seconds)
{
	drop_abandoned_pulls(slicer);

	bool is_allowed = slicer->pulls.len < MAX_PULLS && seconds <= MAX_PULL_SECONDS;
	struct error *err = is_allowed ? cut(slicer, false) : NULL;

	if (!is_allowed || err) {
		channel_answer(socket, NULL);
		return err;
	}
	vec_push(&slicer->pulls, { .socket = socket,
	                           .due = slicer->cut_at + seconds * NS_PER_S,
	                           .sum = profile_new() });
	return NULL;
}

struct error *slicer_end_pulls(struct slicer *slicer, uint64_t now)
{
	size_t kept = 0;

	if (!slicer->pulls.len || slicer_next_due(slicer) > now)
		return NULL;
	TRY(cut(slicer, false));
	vec_each (pull, &slicer->pulls) {
		auto_buffer struct buffer bytes = { 0 };

		if (pull->due > now) {
			slicer->pulls.at[kept++] = *pull;
			continue;
		}
		date_sum(slicer, pull->sum);
		capture_encode(pull->sum, &bytes);
		channel_answer(pull->socket, &bytes);
		profile_free(pull->sum);
	}
	slicer->pulls.len = kept;
	return NULL;
}

uint64_t slicer_next_due(const struct slicer *slicer)
{
	uint64_t due = NEVER;

	vec_each (pull, &slicer->pulls)
		due = pull->due < due ? pull->due : due;
	return due;
}
