#include "fleet/agent.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>

#include "fleet/compaction.h"
#include "fleet/request.h"
#include "os/channel.h"
#include "os/clock.h"
#include "profile/totals.h"
#include "profile/windows.h"

#define FLUSH_NS (5 * NS_PER_S)

static struct error *take_slice(void *agent, bool ends_window, struct profile **slice)
{
	return collector_take_slice(((struct agent *)agent)->collector, ends_window, slice);
}

struct error *agent_restart_sampling(struct agent *agent)
{
	AUTO(profile) collected = profile_new();
	AUTO(collector) collector = NULL;

	TRY(collector_open_after(agent->collector, &agent->options->collector, collected,
	                         &agent->notes, &collector));
	if (agent->collector)
		TRY(collector_enable(agent->collector, false));
	TRY(collector_enable(collector, true));
	if (agent->collector)
		TRY(slicer_cut(&agent->slicer));
	collector_close(agent->collector);
	profile_free(agent->collected);
	agent->collector = take(collector);
	agent->collected = take(collected);
	return NULL;
}

struct error *agent_open(struct agent *agent, const struct agent_options *options)
{
	*agent = (struct agent){
		.options = options,
		.network = NO_NETWORK,
		.spool.folder = -1,
		.slicer = { .take_slice = take_slice,
		            .source = agent,
		            .run = new_run_id(),
		            .memory_limit = options->collector.memory_limit,
		            .notes = &agent->notes },
	};
	TRY(network_start(&agent->network, &options->network));
	TRY(spool_open(&agent->spool, &options->spool));
	for (size_t i = 0; i < SINK_COUNT; i++)
		agent->couriers[i] = (struct courier){ .sink = i,
			                               .spool = &agent->spool,
			                               .channel = agent->network.deliveries[i] };
	TRY(agent_restart_sampling(agent));
	agent->window = timer_every(options->window_ns);
	malloc_trim(0);
	return NULL;
}

void agent_close(struct agent *agent)
{
	if (!agent->options)
		return;
	for (size_t i = 0; i < SINK_COUNT; i++)
		courier_free(&agent->couriers[i]);
	network_stop(&agent->network);
	slicer_free(&agent->slicer);
	collector_close(agent->collector);
	profile_free(agent->collected);
	spool_close(&agent->spool);
	notes_free(&agent->notes);
}

static void count_window(struct agent_totals *totals, const struct profile *window)
{
	struct totals added = profile_totals(window);

	totals->windows++;
	totals->samples += added.samples;
	totals->lost += added.lost;
	for (enum stack_cut reason = 0; reason < CUT_REASONS; reason++)
		totals->cut[reason] += added.cut[reason];
	totals->last_window_ns = window->recording.end_ns;
}

/* A window that cannot be written is dropped, since keeping it would grow without limit. */
static struct error *write_window(struct agent *agent)
{
	AUTO(profile) window = NULL;

	TRY(slicer_end_window(&agent->slicer, &window));
	count_window(&agent->totals, window);
	window->recording.target = profile_string(window, agent->options->target);

	uint64_t taken = window->recording.taken;

	if (agent->unreported)
		profile_add_loss(window, "not_written", agent->unreported);
	window->recording.taken += agent->unreported;

	AUTO(error) err = spool_follow_folder(&agent->spool, &agent->notes);

	if (!err)
		err = spool_add_window(&agent->spool, window);
	agent->last_write_failed = err;
	agent->unreported = err ? agent->unreported + taken : 0;
	if (err) {
		agent->totals.unwritten_windows++;
		agent->totals.unwritten_samples += taken;
		notes_add(&agent->notes, "dropped a window: %s", err->message);
	}
	return NULL;
}

static struct error *end_window(struct agent *agent)
{
	TRY(write_window(agent));

	AUTO(error)
	err = spool_compact(&agent->spool, agent->totals.last_window_ns - agent->options->window_ns,
	                    agent->options->collector.memory_limit, &agent->notes,
	                    &agent->totals.compacted);

	if (err)
		notes_add(&agent->notes, "compaction failed: %s", err->message);
	spool_expire(&agent->spool, &agent->notes);
	malloc_trim(0);
	return collector_is_out_of_ids(agent->collector) ? agent_restart_sampling(agent) : NULL;
}

static struct error *answer_request(struct agent *agent)
{
	auto_buffer struct buffer text = { 0 };
	auto_close int socket = -1;
	struct request request;

	if (!channel_receive(agent->network.requests, &request, sizeof(request), &socket) ||
	    socket < 0)
		return NULL;
	if (request.kind == REQUEST_PROFILE) {
		agent->totals.pulls++;
		return slicer_begin_pull(&agent->slicer, take_fd(&socket), request.seconds);
	}
	if (request.kind == REQUEST_METRICS)
		agent_write_metrics(agent, &text);
	else if (!agent->last_write_failed)
		buffer_puts(&text, "ok\n");
	channel_answer(take_fd(&socket), text.len ? &text : NULL);
	return NULL;
}

static void list_courier_fds(const struct agent *agent, struct pollfd fds[SINK_COUNT])
{
	for (size_t i = 0; i < SINK_COUNT; i++)
		fds[i] = (struct pollfd){ .fd = agent->couriers[i].channel, .events = POLLIN };
}

static struct error *wait_for_work(struct agent *agent, int fd, uint64_t due)
{
	struct pollfd fds[3 + SINK_COUNT] = {
		{ .fd = agent->network.requests, .events = POLLIN },
		{ .fd = collector_fd(agent->collector), .events = POLLIN },
		{ .fd = fd, .events = POLLIN },
	};
	struct timer timers[2 + SINK_COUNT] = { { .due = due },
		                                { .due = slicer_next_due(&agent->slicer) } };

	list_courier_fds(agent, fds + 3);
	for (size_t i = 0; i < SINK_COUNT; i++)
		timers[2 + i].due = courier_next_due(&agent->couriers[i]);

	struct timespec timeout = timers_wait(timers, ARRAY_LEN(timers));

	if (ppoll(fds, ARRAY_LEN(fds), &timeout, NULL) < 0 && errno != EINTR)
		return error_os(errno, "wait");
	/*
	 * The supervisor ends only by SIGKILL. We cannot fork another now, since it would inherit
	 * our threads' locks and our BPF descriptors.
	 */
	return fds[0].revents & POLLHUP
	               ? error_new("the process for the network was killed; start the agent again")
	               : NULL;
}

/* True if a delivery is under way. */
static bool run_couriers(struct agent *agent)
{
	bool is_busy = false;

	for (size_t i = 0; i < SINK_COUNT; i++) {
		courier_run(&agent->couriers[i], &agent->notes);
		is_busy |= agent->couriers[i].under_way != NULL;
	}
	return is_busy;
}

struct error *agent_step(struct agent *agent, int fd)
{
	run_couriers(agent);
	TRY(wait_for_work(agent, fd, collector_has_work(agent->collector) ? 0 : agent->window.due));
	TRY(collector_poll(agent->collector));
	TRY(answer_request(agent));
	TRY(slicer_end_pulls(&agent->slicer, clock_ns(CLOCK_MONOTONIC)));

	uint64_t next = agent->window.due + agent->window.interval;

	if (!timer_fired(&agent->window))
		return NULL;
	agent->window.due = next > clock_ns(CLOCK_MONOTONIC) ? next : agent->window.due;
	return end_window(agent);
}

/* Gives each sink one more try, at once, and waits until they are done or the time is up. */
static void finish_deliveries(struct agent *agent, struct timer deadline)
{
	struct pollfd fds[SINK_COUNT];

	for (size_t i = 0; i < SINK_COUNT; i++)
		courier_hurry(&agent->couriers[i]);
	list_courier_fds(agent, fds);
	while (run_couriers(agent) && !timer_fired(&deadline)) {
		struct timespec timeout = timers_wait(&deadline, 1);

		ppoll(fds, SINK_COUNT, &timeout, NULL);
		for (size_t i = 0; i < SINK_COUNT; i++)
			if (fds[i].revents & POLLHUP)
				return;
	}
}

struct error *agent_flush(struct agent *agent)
{
	struct timer deadline = timer_every(FLUSH_NS);

	TRY(collector_enable(agent->collector, false));
	TRY(slicer_end_pulls(&agent->slicer, NEVER));
	TRY(write_window(agent));
	spool_expire(&agent->spool, &agent->notes);
	finish_deliveries(agent, deadline);
	for (size_t i = 0; i < SINK_COUNT; i++)
		if (courier_backlog(&agent->couriers[i]))
			notes_add(&agent->notes,
			          "%" PRIu64 " windows await %s, which the next start will do",
			          courier_backlog(&agent->couriers[i]), sinks[i]->name);
	return agent->last_write_failed ? error_new("the last window could not be written") : NULL;
}
