#include "cli/record_loop.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

#include "cli/messages.h"
#include "cli/status_line.h"
#include "os/clock.h"
#include "os/output.h"
#include "os/timer.h"

#define STATUS_NS (500 * NS_PER_MS)

enum {
	TIMER_DELAY,
	TIMER_END,
	TIMER_DRAIN,
	TIMER_CHECKPOINT,
	TIMER_STATUS,
	TIMERS,
};

static struct error *wait_for_event(const struct record_loop *loop, const struct timer *timers)
{
	struct pollfd fds[] = {
		{ .fd = output_descriptor(loop->output->path) },
		{ .fd = collector_fd(loop->collector), .events = POLLIN },
		{ .fd = loop->watch->fd, .events = POLLIN },
		{ .fd = loop->control->commands, .events = POLLIN },
	};
	struct timespec timeout = timers_wait(timers, TIMERS);

	if (collector_has_work(loop->collector))
		timeout = (struct timespec){ 0 };
	if (ppoll(fds, ARRAY_LEN(fds), &timeout, NULL) < 0 && errno != EINTR)
		return error_os(errno, "wait");
	return fds[0].revents & (POLLERR | POLLHUP)
	               ? error_os(EPIPE, "the output's reader has gone")
	               : NULL;
}

/* Tells whoever waits for it that sampling has begun or, after --paused, that it can. */
static struct error *announce(const struct record_loop *loop)
{
	auto_buffer struct buffer pid = { 0 };

	if (!loop->watch->has_command)
		say("%s", collector_progress(loop->collector).is_enabled
		                  ? "sampling"
		                  : "paused; SIGUSR1 starts sampling");
	buffer_printf(&pid, "%d\n", getpid());
	return loop->schedule.ready_path
	               ? output_write(loop->schedule.ready_path, &pid, OUTPUT_SHARED)
	               : NULL;
}

struct error *record_loop_begin(const struct record_loop *loop)
{
	if (loop->schedule.delay_ns)
		return NULL;
	TRY(collector_enable(loop->collector, !loop->schedule.starts_paused));
	return announce(loop);
}

/* Whatever starts or stops the sampling also ends the delay. */
static struct error *switch_sampling(const struct record_loop *loop, struct timer *timers,
                                     bool enable)
{
	bool was_delayed = timers[TIMER_DELAY].due != NEVER;

	timers[TIMER_DELAY].due = NEVER;
	TRY(collector_enable(loop->collector, enable));
	return was_delayed ? announce(loop) : NULL;
}

static struct error *handle_commands(const struct record_loop *loop, struct timer *timers,
                                     bool *should_stop)
{
	enum control_command command = control_next(loop->control);

	if (timer_fired(&timers[TIMER_DELAY]))
		TRY(switch_sampling(loop, timers, true));
	if (loop->watch->switch_signal)
		TRY(switch_sampling(loop, timers, loop->watch->switch_signal == SIGUSR1));
	loop->watch->switch_signal = 0;
	if (command != CONTROL_NONE && command != CONTROL_PING)
		TRY(switch_sampling(loop, timers, command == CONTROL_ENABLE));
	if (command != CONTROL_NONE)
		control_acknowledge(loop->control);
	*should_stop = command == CONTROL_STOP;
	return NULL;
}

/* Paused time is no part of the duration. */
static uint64_t time_of_end(const struct record_loop *loop)
{
	struct progress progress = collector_progress(loop->collector);

	if (!loop->schedule.duration_ns || !progress.is_enabled)
		return NEVER;
	return clock_ns(CLOCK_MONOTONIC) - progress.elapsed_ns + loop->schedule.duration_ns;
}

static void show_progress(const struct record_loop *loop, struct status_line *line)
{
	struct progress progress = collector_progress(loop->collector);
	auto_free char *text =
		must_asprintf("[%s, %" PRIu64 " samples, %" PRIu64 " lost%s]",
	                      format_duration(progress.elapsed_ns).text, progress.taken,
	                      progress.lost, progress.is_enabled ? "" : ", paused");

	status_line_show(line, text);
}

void record_loop_say_notes(struct record_loop *loop)
{
	while (loop->notes_said < loop->notes->lines.len)
		say("%s", loop->notes->lines.at[loop->notes_said++]);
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

struct error *record_loop_run(struct record_loop *loop)
{
	struct timer timers[TIMERS] = {
		[TIMER_DELAY] = timer_every(loop->schedule.delay_ns),
		[TIMER_DRAIN] = timer_every(loop->schedule.drain_ns),
		[TIMER_CHECKPOINT] = timer_every(loop->schedule.checkpoint_ns),
		[TIMER_STATUS] = timer_every(status_line_is_wanted() ? STATUS_NS : 0),
	};
	__attribute__((cleanup(status_line_clear))) struct status_line line = {
		.keeps_right = loop->watch->has_command,
	};

	for (bool should_stop = false; !should_stop;) {
		timers[TIMER_END].due = time_of_end(loop);
		TRY(wait_for_event(loop, timers));
		if (watch_update(loop->watch) || timer_fired(&timers[TIMER_END]))
			break;
		TRY(handle_commands(loop, timers, &should_stop));
		TRY(collector_poll(loop->collector));
		if (timer_fired(&timers[TIMER_CHECKPOINT])) {
			TRY(checkpoint(loop));
			timers[TIMER_DRAIN] = timer_every(loop->schedule.drain_ns);
		}
		if (timer_fired(&timers[TIMER_DRAIN]))
			TRY(collector_drain(loop->collector));
		if (loop->notes_said < loop->notes->lines.len)
			status_line_clear(&line);
		record_loop_say_notes(loop);
		if (timer_fired(&timers[TIMER_STATUS]))
			show_progress(loop, &line);
	}
	return NULL;
}
