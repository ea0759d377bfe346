#include "collect/ring_thread.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "os/clock.h"

struct ring_thread {
	struct ring_thread_options options;
	int stop; /* an eventfd */
	pthread_t id;
};

static void *wait_for_events(void *argument)
{
	const struct ring_thread *thread = argument;
	struct pollfd fds[] = {
		{ .fd = thread->stop, .events = POLLIN },
		{ .fd = ring_buffer__epoll_fd(thread->options.ring), .events = POLLIN },
	};
	uint64_t next_ms = 0;

	while (poll(fds, ARRAY_LEN(fds), -1) < 0 || !fds[0].revents) {
		uint64_t now_ms = clock_ns(CLOCK_MONOTONIC) / NS_PER_MS;

		/* It pauses only once more has come, which at low rates saves it a wake-up. */
		if (now_ms < next_ms && poll(fds, 1, (int)(next_ms - now_ms)) > 0)
			break;
		thread->options.consume(thread->options.context);
		next_ms = clock_ns(CLOCK_MONOTONIC) / NS_PER_MS + thread->options.pause_ms;
	}
	return NULL;
}

struct error *ring_thread_start(const struct ring_thread_options *options, struct ring_thread **out)
{
	auto_free struct ring_thread *thread = must_calloc(1, sizeof(*thread));

	*thread = (struct ring_thread){ .options = *options, .stop = eventfd(0, EFD_CLOEXEC) };

	int code = thread->stop < 0 ? errno
	                            : pthread_create(&thread->id, NULL, wait_for_events, thread);

	if (code) {
		cleanup_close(&thread->stop);
		return error_os(code, "start a thread");
	}
	*out = take(thread);
	return NULL;
}

void ring_thread_stop(struct ring_thread *thread)
{
	if (!thread)
		return;
	eventfd_write(thread->stop, 1);
	pthread_join(thread->id, NULL);
	cleanup_close(&thread->stop);
	free(thread);
}
