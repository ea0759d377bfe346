#include "cli/record_loop.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

#include "base/units.h"
#include "cli/status_line.h"

#define STATUS_NS (500 * NS_PER_MS)
#define NEVER UINT64_MAX

struct timer {
	uint64_t due, interval;
};

static struct timer timer_every(uint64_t interval)
{
	return (struct timer){ interval ? clock_ns(CLOCK_MONOTONIC) + interval : NEVER, interval };
}

/* Says so once for each time that it falls due. */
static bool timer_fired(struct timer *timer)
{
	if (clock_ns(CLOCK_MONOTONIC) < timer->due)
		return false;
	*timer = timer_every(timer->interval);
	return true;
}

static struct error *wait_for_news(const struct record_loop *loop, const struct timer *timers,
                                   size_t count)
{
	struct pollfd fds[] = {
		{ .fd = collector_fd(loop->collector), .events = POLLIN },
		{ .fd = loop->watch->fd, .events = POLLIN },
	};
	uint64_t now = clock_ns(CLOCK_MONOTONIC), due = NEVER;

	for (size_t i = 0; i < count; i++)
		due = timers[i].due < due ? timers[i].due : due;

	uint64_t wait = due <= now || collector_has_work(loop->collector) ? 0 : due - now;
	struct timespec timeout = { (time_t)(wait / NS_PER_S), (long)(wait % NS_PER_S) };

	if (ppoll(fds, ARRAY_LEN(fds), &timeout, NULL) < 0 && errno != EINTR)
		return error_os(errno, "wait");
	return NULL;
}

static void show_progress(const struct record_loop *loop, struct status_line *line)
{
	struct progress progress = collector_progress(loop->collector);
	auto_free char *text = must_asprintf("[%s, %" PRIu64 " samples, %" PRIu64 " lost]",
	                                     format_duration(progress.elapsed_ns).text,
	                                     progress.taken, progress.lost);

	status_line_show(line, text);
}

/* A checkpoint that cannot be written is no reason to stop: the disk may have room later. */
static struct error *checkpoint(const struct record_loop *loop)
{
	TRY(collector_checkpoint(loop->collector));

	AUTO(error) err = record_output_checkpoint(loop->output, loop->profile);

	if (err)
		notes_add(loop->notes, "a checkpoint failed: %s", err->message);
	return NULL;
}

struct error *record_loop_run(const struct record_loop *loop)
{
	enum {
		END,
		DRAIN,
		CHECKPOINT,
		STATUS
	};
	struct timer timers[] = {
		[END] = timer_every(loop->duration_ns),
		[DRAIN] = timer_every(loop->drain_ns),
		[CHECKPOINT] = timer_every(loop->checkpoint_ns),
		[STATUS] = timer_every(status_line_is_wanted() ? STATUS_NS : 0),
	};
	__attribute__((cleanup(status_line_clear))) struct status_line line = {
		.keeps_right = loop->watch->has_command,
	};

	for (;;) {
		TRY(wait_for_news(loop, timers, ARRAY_LEN(timers)));
		if (watch_update(loop->watch) || timer_fired(&timers[END]))
			return NULL;
		TRY(collector_poll(loop->collector));
		if (timer_fired(&timers[CHECKPOINT])) {
			TRY(checkpoint(loop));
			timers[DRAIN] = timer_every(loop->drain_ns);
		}
		if (timer_fired(&timers[DRAIN]))
			TRY(collector_drain(loop->collector));
		if (timer_fired(&timers[STATUS]))
			show_progress(loop, &line);
	}
}
