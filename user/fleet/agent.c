#include "fleet/agent.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>

#include "fleet/compaction.h"
#include "os/clock.h"
#include "profile/totals.h"

#define FLUSH_NS (5 * NS_PER_S)

struct error *agent_open(struct agent *agent, const struct agent_options *options)
{
	*agent = (struct agent){ options, .network = NO_NETWORK, .spool.folder = -1 };
	agent->slicer = (struct slicer){ &options->collector, &agent->notes };
	TRY(network_start(&agent->network, &options->backends));
	TRY(spool_open(&agent->spool, &options->spool));
	for (enum destination destination = 0; destination < DESTINATIONS; destination++)
		agent->couriers[destination] =
			(struct courier){ destination, &options->backends, &agent->spool,
			                  agent->network.deliveries[destination] };
	TRY(slicer_start(&agent->slicer));
	agent->window = timer_every(options->window_ns);
	malloc_trim(0);
	return NULL;
}

void agent_close(struct agent *agent)
{
	if (!agent->options)
		return;
	for (enum destination destination = 0; destination < DESTINATIONS; destination++)
		free(agent->couriers[destination].under_way);
	network_stop(&agent->network);
	slicer_free(&agent->slicer);
	spool_close(&agent->spool);
	notes_free(&agent->notes);
}

static void count_window(struct agent_totals *totals, const struct profile *window)
{
	struct totals its = profile_totals(window);

	totals->windows++;
	totals->samples += its.samples;
	totals->lost += its.lost;
	for (enum stack_cut reason = 0; reason < CUT_REASONS; reason++)
		totals->cut[reason] += its.cut[reason];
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

	AUTO(error) err = spool_add_window(&agent->spool, window);

	agent->is_unwell = err;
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
	return collector_is_out_of_ids(agent->slicer.collector) ? slicer_start(&agent->slicer)
	                                                        : NULL;
}

static struct error *answer_question(struct agent *agent)
{
	auto_buffer struct buffer text = { 0 };
	auto_close int socket = -1;
	struct question question;

	if (!channel_receive(agent->network.questions, &question, sizeof(question), &socket) ||
	    socket < 0)
		return NULL;
	if (question.kind == QUESTION_PROFILE) {
		agent->totals.pulls++;
		return slicer_begin_pull(&agent->slicer, take_fd(&socket), question.seconds);
	}
	if (question.kind == QUESTION_METRICS)
		agent_write_metrics(agent, &text);
	else if (!agent->is_unwell)
		buffer_puts(&text, "ok\n");
	channel_answer(take_fd(&socket), text.len ? &text : NULL);
	return NULL;
}

static struct error *wait_for_work(struct agent *agent, int fd, uint64_t due)
{
	struct pollfd fds[] = {
		{ .fd = agent->network.questions, .events = POLLIN },
		{ .fd = agent->couriers[DESTINATION_PUSH].channel, .events = POLLIN },
		{ .fd = agent->couriers[DESTINATION_UPLOAD].channel, .events = POLLIN },
		{ .fd = collector_fd(agent->slicer.collector), .events = POLLIN },
		{ .fd = fd, .events = POLLIN },
	};
	struct timer timers[2 + DESTINATIONS] = { { due }, { slicer_next_due(&agent->slicer) } };

	for (enum destination destination = 0; destination < DESTINATIONS; destination++)
		timers[2 + destination].due = agent->couriers[destination].retry_at
		                                      ? agent->couriers[destination].retry_at
		                                      : NEVER;

	struct timespec timeout = timers_wait(timers, ARRAY_LEN(timers));

	if (ppoll(fds, ARRAY_LEN(fds), &timeout, NULL) < 0 && errno != EINTR)
		return error_os(errno, "wait");
	/* Only someone's SIGKILL ends its keeper. A restart is the one way to get another without
	 * privileges. */
	return fds[0].revents & POLLHUP
	               ? error_new("the process for the network was killed; start the agent again")
	               : NULL;
}

static void run_couriers(struct agent *agent)
{
	for (enum destination destination = 0; destination < DESTINATIONS; destination++)
		courier_run(&agent->couriers[destination], &agent->notes);
}

struct error *agent_step(struct agent *agent, int fd)
{
	run_couriers(agent);
	TRY(wait_for_work(agent, fd,
	                  collector_has_work(agent->slicer.collector) ? 0 : agent->window.due));
	TRY(collector_poll(agent->slicer.collector));
	TRY(answer_question(agent));
	TRY(slicer_end_pulls(&agent->slicer, clock_ns(CLOCK_MONOTONIC)));

	uint64_t next = agent->window.due + agent->window.interval;

	if (!timer_fired(&agent->window))
		return NULL;
	agent->window.due = next > clock_ns(CLOCK_MONOTONIC) ? next : agent->window.due;
	return end_window(agent);
}

struct error *agent_flush(struct agent *agent)
{
	struct timer deadline = timer_every(FLUSH_NS);
	struct courier *push = &agent->couriers[DESTINATION_PUSH],
		       *upload = &agent->couriers[DESTINATION_UPLOAD];

	TRY(collector_enable(agent->slicer.collector, false));
	TRY(slicer_end_pulls(&agent->slicer, NEVER));
	TRY(write_window(agent));
	spool_expire(&agent->spool, &agent->notes);
	push->retry_at = upload->retry_at = 0;
	for (run_couriers(agent); (push->under_way || upload->under_way) && !timer_fired(&deadline);
	     run_couriers(agent)) {
		struct pollfd fds[] = { { .fd = push->channel, .events = POLLIN },
			                { .fd = upload->channel, .events = POLLIN } };
		struct timespec timeout = timers_wait(&deadline, 1);

		if (ppoll(fds, ARRAY_LEN(fds), &timeout, NULL) > 0 &&
		    ((fds[0].revents | fds[1].revents) & POLLHUP))
			break;
	}
	for (const struct courier *courier = push; courier <= upload; courier++)
		if (courier_backlog(courier))
			notes_add(&agent->notes,
			          "%" PRIu64 " windows await %s, which the next start will do",
			          courier_backlog(courier),
			          destination_names[courier->destination]);
	return agent->is_unwell ? error_new("the last window could not be written") : NULL;
}
