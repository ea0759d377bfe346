#include "collect/intake.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "os/lock.h"

struct intake {
	struct tallyprof_bpf *bpf;
	struct table_store *store;
	int arrived, stop; /* eventfds */
	pthread_t thread;
	bool has_thread;
	pthread_mutex_t mutex; /* for what follows */
	struct ring_buffer *ring;
	arrival_list arrivals;
};

static int on_file_event(void *context, void *data, size_t size)
{
	const struct file_event *event = data;
	struct intake *intake = context;
	struct arrival arrival = { event->id, event->roles,
		                   find_announced_file(intake->bpf, event) };

	table_store_add(intake->store, event, arrival.file.fd,
	                &(struct file_place){ arrival.file.root, arrival.file.path });
	vec_push(&intake->arrivals, arrival);
	eventfd_write(intake->arrived, 1);
	return 0;
}

static void *listen_for_files(void *argument)
{
	struct intake *intake = argument;
	struct pollfd fds[] = {
		{ .fd = intake->stop, .events = POLLIN },
		{ .fd = ring_buffer__epoll_fd(intake->ring), .events = POLLIN },
	};

	while (poll(fds, ARRAY_LEN(fds), -1) < 0 || !fds[0].revents) {
		LOCK_SCOPE(&intake->mutex);
		ring_buffer__consume(intake->ring);
	}
	return NULL;
}

struct error *intake_start(struct tallyprof_bpf *bpf, struct table_store *store,
                           struct intake **out)
{
	AUTO(intake) intake = must_calloc(1, sizeof(*intake));

	*intake = (struct intake){ bpf, store, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		                   eventfd(0, EFD_CLOEXEC), .mutex = PTHREAD_MUTEX_INITIALIZER };
	intake->ring =
		ring_buffer__new(bpf_map__fd(bpf->maps.file_events), on_file_event, intake, NULL);
	if (intake->arrived < 0 || intake->stop < 0 || !intake->ring)
		return error_os(errno, "open a BPF ring buffer");

	int code = pthread_create(&intake->thread, NULL, listen_for_files, intake);

	if (code)
		return error_os(code, "start a thread");
	intake->has_thread = true;
	*out = take(intake);
	return NULL;
}

void intake_stop(struct intake *intake)
{
	if (!intake)
		return;
	if (intake->has_thread) {
		eventfd_write(intake->stop, 1);
		pthread_join(intake->thread, NULL);
	}
	vec_each (arrival, &intake->arrivals)
		found_file_close(&arrival->file);
	vec_free(&intake->arrivals);
	ring_buffer__free(intake->ring);
	cleanup_close(&intake->arrived);
	cleanup_close(&intake->stop);
	free(intake);
}

int intake_fd(const struct intake *intake)
{
	return intake->arrived;
}

arrival_list intake_take(struct intake *intake)
{
	eventfd_t count;

	LOCK_SCOPE(&intake->mutex);
	ring_buffer__consume(intake->ring);
	eventfd_read(intake->arrived, &count);

	arrival_list taken = intake->arrivals;

	intake->arrivals = (arrival_list){ 0 };
	return taken;
}
