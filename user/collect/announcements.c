#include "collect/announcements.h"

#include <errno.h>

#include "collect/file_listener.h"
#include "collect/ingest.h"
#include "os/epoll.h"
#include "symbolize/jit.h"

struct announcements {
	struct symbolizers *symbolizers;
	struct runtimes *runtimes;
	struct file_listener *files; /* reads its ring on a thread of its own */
	struct ring_buffer *rings;   /* the other two */
};

static int on_jit_event(void *context, void *data, size_t size)
{
	const struct announcements *announcements = context;
	const struct jit_event *event = data;
	const struct jit_process who = { .started_ns = event->started_ns,
		                         .pid = event->pid,
		                         .own_pid = event->own_pid,
		                         .uid = event->uid };

	if (event->map_size) {
		struct raw_frame first = ingest_decode_frame(event->pid, event->map_frame);

		jit_add_mapping(announcements->symbolizers, &who, &first, event->map_start,
		                event->map_size);
		return 0;
	}
	runtimes_examine(announcements->runtimes, (pid_t)event->pid);
	jit_add_process(announcements->symbolizers, &who);
	return 0;
}

/* A request only wakes us. The generation itself says whether it still needs a drain. */
static int on_drain_request(void *context, void *request, size_t size)
{
	return 0;
}

struct error *announcements_open(struct tallyprof_bpf *bpf, struct unwind_store *unwind,
                                 struct runtimes *runtimes, struct symbolizers *symbolizers,
                                 struct announcements **out)
{
	AUTO(announcements) announcements = must_calloc(1, sizeof(*announcements));

	announcements->symbolizers = symbolizers;
	announcements->runtimes = runtimes;
	TRY(file_listener_start(bpf, unwind, symbolizers, &announcements->files));
	announcements->rings = ring_buffer__new(bpf_map__fd(bpf->maps.jit_events), on_jit_event,
	                                        announcements, NULL);
	if (!announcements->rings ||
	    ring_buffer__add(announcements->rings, bpf_map__fd(bpf->maps.drain_requests),
	                     on_drain_request, NULL))
		return error_os(errno, "open the BPF ring buffers");
	*out = take(announcements);
	return NULL;
}

void announcements_close(struct announcements *announcements)
{
	if (!announcements)
		return;
	/* Some of them point at the listener. */
	file_jobs_cancel(announcements->symbolizers->setup.jobs);
	file_listener_stop(announcements->files);
	ring_buffer__free(announcements->rings);
	free(announcements);
}

struct error *announcements_add_to_epoll(const struct announcements *announcements, int epoll_fd)
{
	if (!epoll_add_reader(epoll_fd, ring_buffer__epoll_fd(announcements->rings)) ||
	    !epoll_add_reader(epoll_fd, file_jobs_fd(announcements->symbolizers->setup.jobs)))
		return error_os(errno, "watch the BPF ring buffers");
	return NULL;
}

struct error *announcements_deliver(struct announcements *announcements)
{
	file_jobs_collect(announcements->symbolizers->setup.jobs);
	if (ring_buffer__consume(announcements->rings) < 0)
		return error_os(errno, "read a BPF ring buffer");
	return NULL;
}

struct error *announcements_await(struct announcements *announcements,
                                  const struct generation *full, const struct wait_sums *waits)
{
	TRY(announcements_deliver(announcements));
	file_listener_await(announcements->files);
	for (size_t i = 0; i < generation_header(full)->counts_used; i++)
		jit_expect_frames(announcements->symbolizers,
		                  generation_count(full, i)->key.context.pid);
	vec_each (sum, &waits->rows)
		jit_expect_frames(announcements->symbolizers,
		                  wait_sum_stack(waits, sum)->context.pid);
	jit_update_maps(announcements->symbolizers);
	runtimes_await(announcements->runtimes, announcements->symbolizers->setup.notes);
	return NULL;
}
