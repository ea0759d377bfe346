#include "collect/code_listener.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "base/budget.h"
#include "os/lock.h"
#include "runtime/python_code.h"

/* After each round. A JVM that warms up has new code in every sample, and a job for each is dear.
 */
#define PAUSE_MS 10
#define SLOTS_SIZE (CODE_SLOTS * sizeof(uint64_t))

struct code_listener {
	struct code_listener_options options;
	uint64_t *slots;
	struct charge charge; /* for the maps */
	int stop;             /* an eventfd */
	pthread_t thread;
	bool has_thread;
	pthread_mutex_t mutex; /* for the ring */
	struct ring_buffer *ring;
};

static int on_code_event(void *context, void *data, size_t size)
{
	const struct code_listener_options *options = context;
	const struct code_event *event = data;

	if (event->kind != CODE_PYTHON) {
		jvms_add_event(options->jvms, data);
		return 0;
	}

	struct code *code = python_code_decode(data, size);

	if (code && !code_store_add(options->codes, event, code))
		options->report(options->context, error_new(CODE_STORE_IS_FULL));
	return 0;
}

void code_listener_catch_up(struct code_listener *listener)
{
	LOCK_SCOPE(&listener->mutex);
	ring_buffer__consume(listener->ring);
	jvms_read_code(listener->options.jvms);
}

static void *listen_for_code(void *argument)
{
	struct code_listener *listener = argument;
	struct pollfd fds[] = {
		{ .fd = listener->stop, .events = POLLIN },
		{ .fd = ring_buffer__epoll_fd(listener->ring), .events = POLLIN },
	};

	while (poll(fds, ARRAY_LEN(fds), -1) < 0 || !fds[0].revents) {
		code_listener_catch_up(listener);
		poll(fds, 1, PAUSE_MS);
	}
	return NULL;
}

struct error *code_listener_start(struct tallyprof_bpf *bpf,
                                  const struct code_listener_options *options,
                                  struct code_listener **out)
{
	struct code_listener *listener = *out = must_calloc(1, sizeof(*listener));

	*listener = (struct code_listener){
		.options = *options,
		.slots = mmap(NULL, SLOTS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
		              bpf_map__fd(bpf->maps.code_slots), 0),
		.stop = eventfd(0, EFD_CLOEXEC),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.ring = ring_buffer__new(bpf_map__fd(bpf->maps.code_events), on_code_event,
		                         &listener->options, NULL),
	};
	if (listener->slots == MAP_FAILED || listener->stop < 0 || !listener->ring)
		return error_os(errno, "open a BPF ring buffer");
	charge_set(&listener->charge,
	           SLOTS_SIZE + CODE_EVENTS_SIZE +
	                   (uint64_t)libbpf_num_possible_cpus() *
	                           (bpf_map__value_size(bpf->maps.runtime_scratches) +
	                            bpf_map__value_size(bpf->maps.python_events)));
	code_store_use_slots(options->codes, listener->slots);

	int code = pthread_create(&listener->thread, NULL, listen_for_code, listener);

	listener->has_thread = !code;
	return code ? error_os(code, "start a thread") : NULL;
}

void code_listener_stop(struct code_listener *listener)
{
	if (!listener)
		return;
	if (listener->has_thread) {
		eventfd_write(listener->stop, 1);
		pthread_join(listener->thread, NULL);
	}
	code_store_use_slots(listener->options.codes, NULL);
	if (listener->slots != MAP_FAILED)
		munmap(listener->slots, SLOTS_SIZE);
	ring_buffer__free(listener->ring);
	cleanup_close(&listener->stop);
	charge_set(&listener->charge, 0);
	free(listener);
}
