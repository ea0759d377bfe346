#include "collect/file_listener.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "os/lock.h"

struct file_listener {
	struct tallyprof_bpf *bpf;
	struct unwind_store *store;
	int wakeup, stop; /* eventfds */
	pthread_t thread;
	bool has_thread;
	pthread_mutex_t mutex; /* for what follows */
	struct ring_buffer *ring;
	mapped_files files;
};

static int on_file_event(void *context, void *data, size_t size)
{
	const struct file_event *event = data;
	struct file_listener *listener = context;
	struct mapped_file file = find_announced_file(listener->bpf, event);

	unwind_store_add(listener->store, event, file.fd,
	                 &(struct file_place){ .root = file.root, .path = file.path });
	vec_push(&listener->files, file);
	eventfd_write(listener->wakeup, 1);
	return 0;
}

static void *listen_for_files(void *argument)
{
	struct file_listener *listener = argument;
	struct pollfd fds[] = {
		{ .fd = listener->stop, .events = POLLIN },
		{ .fd = ring_buffer__epoll_fd(listener->ring), .events = POLLIN },
	};

	while (poll(fds, ARRAY_LEN(fds), -1) < 0 || !fds[0].revents) {
		LOCK_SCOPE(&listener->mutex);
		ring_buffer__consume(listener->ring);
	}
	return NULL;
}

struct error *file_listener_start(struct tallyprof_bpf *bpf, struct unwind_store *store,
                                  struct file_listener **out)
{
	AUTO(file_listener) listener = must_calloc(1, sizeof(*listener));

	*listener = (struct file_listener){ .bpf = bpf,
		                            .store = store,
		                            .wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		                            .stop = eventfd(0, EFD_CLOEXEC),
		                            .mutex = PTHREAD_MUTEX_INITIALIZER };
	listener->ring =
		ring_buffer__new(bpf_map__fd(bpf->maps.file_events), on_file_event, listener, NULL);
	if (listener->wakeup < 0 || listener->stop < 0 || !listener->ring)
		return error_os(errno, "open a BPF ring buffer");

	int code = pthread_create(&listener->thread, NULL, listen_for_files, listener);

	if (code)
		return error_os(code, "start a thread");
	listener->has_thread = true;
	*out = take(listener);
	return NULL;
}

void file_listener_stop(struct file_listener *listener)
{
	if (!listener)
		return;
	if (listener->has_thread) {
		eventfd_write(listener->stop, 1);
		pthread_join(listener->thread, NULL);
	}
	vec_each (file, &listener->files)
		mapped_file_close(file);
	vec_free(&listener->files);
	ring_buffer__free(listener->ring);
	cleanup_close(&listener->wakeup);
	cleanup_close(&listener->stop);
	free(listener);
}

int file_listener_fd(const struct file_listener *listener)
{
	return listener->wakeup;
}

mapped_files file_listener_take(struct file_listener *listener)
{
	eventfd_t count;

	LOCK_SCOPE(&listener->mutex);
	ring_buffer__consume(listener->ring);
	eventfd_read(listener->wakeup, &count);

	mapped_files taken = listener->files;

	listener->files = (mapped_files){ 0 };
	return taken;
}
