#include "collect/file_listener.h"

#include <errno.h>
#include <string.h>
#include <xxhash.h>

#include "base/passing_fault.h"
#include "collect/file_finder.h"
#include "collect/preload.h"
#include "collect/ring_thread.h"
#include "elf/vdso.h"
#include "os/lock.h"
#include "symbolize/native.h"

/* A process that meets so many new files between two drains is likely to meet its others too. */
#define MANY_FILES 8
/* It is looked at again each time that their number has grown by this factor. */
#define MANY_MORE 4

struct busy_process {
	uint32_t pid;
	uint32_t new_files, next_look;
};

/* A file that has been announced, and has yet to reach the symbolizer. */
struct pending_file {
	struct mapped_file file;
	uint64_t deadline;
};

struct file_listener {
	struct tallyprof_bpf *bpf;
	struct unwind_store *store;
	struct symbolizers *symbolizers;
	struct ring_thread *thread;
	pthread_mutex_t mutex; /* for what follows */
	struct ring_buffer *ring;
	VEC(struct pending_file) pending;
	TABLE(struct busy_process) processes;
};

/* What the job that opens a file hands on to the one that reads it. */
struct reading {
	struct file_listener *listener;
	struct tallyprof_bpf *bpf;
	const struct debug_search *search;
	bool closes_files;
	uint64_t deadline;
	struct file_event event;
	char *path;
	struct found_file found;
	struct file_contents contents;
	struct charge member_charge;
	struct image *image;
	const char *fault;
	struct notes notes;
};

/* Called with the mutex held. */
static struct pending_file *find_pending(const struct file_listener *listener, uint32_t id)
{
	vec_each (pending, &listener->pending)
		if (pending->file.id == id)
			return pending;
	return NULL;
}

/* Called with the mutex held. Moves another file into its place. */
static void deliver(struct file_listener *listener, struct pending_file *pending)
{
	native_add_file(listener->symbolizers, &pending->file);
	free(pending->file.path);
	*pending = listener->pending.at[--listener->pending.len];
}

static void free_reading(void *argument)
{
	struct reading *reading = argument;

	file_close_later(&reading->found.fd);
	file_close_later(&reading->found.root);
	archive_discharge(&reading->member_charge);
	image_release(reading->image);
	notes_free(&reading->notes);
	free(reading->path);
	free(reading);
}

static void read_symbols(void *argument)
{
	struct reading *reading = argument;
	auto_close int root = take_fd(&reading->found.root);

	error_free(image_adopt(take_fd(&reading->found.fd),
	                       &(struct file_place){ .root = root, .path = reading->path },
	                       reading->search, &reading->notes, &reading->image));
	if (reading->image) {
		reading->image->member_charge = reading->member_charge;
		reading->member_charge.bytes = 0;
	}
	if (reading->image && reading->closes_files)
		image_close_files(reading->image);
	reading->fault = passing_fault_take() ?: reading->fault;
}

static void finish_reading(void *argument)
{
	struct reading *reading = argument;
	struct file_listener *listener = reading->listener;

	LOCK_SCOPE(&listener->mutex);

	struct pending_file *pending = find_pending(listener, reading->event.id);

	notes_move(listener->symbolizers->setup.notes, &reading->notes);
	pending->file.image = take(reading->image);
	pending->file.fault = reading->fault;
	pending->file.state = FILE_READ;
	deliver(listener, pending);
}

static const struct file_job_ops reading_ops = {
	.work = read_symbols,
	.finish = finish_reading,
	.release = free_reading,
};

/* Takes over reading. */
static bool submit(const struct file_job_ops *ops, struct reading *reading)
{
	struct file_job job = file_job_for(&reading->event.key, reading->deadline);

	job.ops = ops;
	job.argument = reading;
	return file_jobs_submit(reading->listener->symbolizers->setup.jobs, job);
}

/* If the mapping is of a member of the file, a copy of that takes the file's place. */
static void look_inside(struct reading *reading)
{
	struct archive_member member =
		archive_find_member(reading->found.fd, reading->event.map_offset);

	reading->contents = (struct file_contents){ .member_start = member.start,
		                                    .member_size = member.size,
		                                    .is_foreign = !member.size };
	if (!member.size)
		return;

	auto_close int archive = take_fd(&reading->found.fd);
	auto_free char *archive_path = take(reading->path);

	reading->path = archive_member_path(archive, archive_path, member);

	AUTO(error)
	err = archive_extract(archive, member, &reading->member_charge, &reading->found.fd);

	if (err)
		notes_add(&reading->notes, "%s cannot be read, so its frames are unnamed: %s",
		          reading->path, err->message);
}

static void open_file(void *argument)
{
	struct reading *reading = argument;

	reading->found = find_announced_file(reading->bpf, &reading->event);
	if (reading->found.fd >= 0 && file_is_not_elf(reading->found.fd))
		look_inside(reading);
	reading->fault = passing_fault_take();
}

/* Has the file delivered without an image. Called with the mutex held. */
static void give_up(struct file_listener *listener, uint32_t id, const char *fault)
{
	struct pending_file *pending = find_pending(listener, id);

	pending->file.state = FILE_MISSING;
	pending->file.fault = fault;
}

static void describe_file(struct mapped_file *file, const struct reading *opened)
{
	struct file_key archive = opened->event.key;

	archive.part = 0;
	free(file->path);
	file->path = must_strdup(opened->path);
	file->is_foreign = opened->contents.is_foreign;
	file->member = (struct archive_member){ .start = opened->contents.member_start,
		                                .size = opened->contents.member_size };
	file->archive = XXH3_64bits(&archive, sizeof(archive));
}

static void start_reading(void *argument)
{
	struct reading *opened = argument;
	struct file_listener *listener = opened->listener;

	if (opened->contents.member_size || opened->contents.is_foreign)
		unwind_store_describe(listener->store, &opened->event, &opened->contents);
	unwind_store_add(listener->store, &opened->event, opened->found.fd,
	                 &(struct file_place){ .root = opened->found.root, .path = opened->path });
	LOCK_SCOPE(&listener->mutex);
	describe_file(&find_pending(listener, opened->event.id)->file, opened);
	if (opened->found.fd < 0) {
		give_up(listener, opened->event.id, opened->fault);
		return;
	}

	struct reading *reading = must_calloc(1, sizeof(*reading));

	*reading = *opened;
	opened->found = (struct found_file){ .fd = -1, .root = -1 };
	opened->path = NULL;
	opened->member_charge.bytes = 0;
	if (!submit(&reading_ops, reading))
		give_up(listener, opened->event.id, FILE_SYSTEM_HANGS);
}

/* Called with the mutex held. Those that have a job to wait for stay. */
static void deliver_missing(struct file_listener *listener)
{
	for (size_t i = listener->pending.len; i-- > 0;)
		if (listener->pending.at[i].file.state == FILE_MISSING)
			deliver(listener, &listener->pending.at[i]);
}

/* A file that could not be opened is asked for again at once, from another process that maps it. */
static void finish_opening(void *argument)
{
	struct reading *opened = argument;
	struct file_listener *listener = opened->listener;

	LOCK_SCOPE(&listener->mutex);
	notes_move(listener->symbolizers->setup.notes, &opened->notes);
	deliver_missing(listener);
}

static const struct file_job_ops opening_ops = {
	.work = open_file,
	.publish = start_reading,
	.finish = finish_opening,
	.release = free_reading,
};

/* Lists the file as pending. Takes over path. */
static struct reading *begin_reading(struct file_listener *listener, uint32_t id, char *path)
{
	const struct symbolizer_setup *setup = &listener->symbolizers->setup;
	struct reading *reading = must_calloc(1, sizeof(*reading));

	*reading = (struct reading){ .listener = listener,
		                     .bpf = listener->bpf,
		                     .search = setup->search,
		                     .closes_files = setup->naming == NAME_BY_SYMBOLS,
		                     .deadline = timer_every(setup->patience_ns).due,
		                     .event.id = id,
		                     .path = path,
		                     .found = { .fd = -1, .root = -1 } };
	vec_push(&listener->pending,
	         { .file = { .id = id, .path = must_strdup(path), .state = FILE_LATE },
	           .deadline = reading->deadline });
	return reading;
}

/* Called with the mutex held. */
static void count_new_file(struct file_listener *listener, const struct file_event *event,
                           uint64_t deadline)
{
	struct busy_process *process =
		table_row(&listener->processes, { .pid = event->pid, .next_look = MANY_FILES });

	if (++process->new_files < process->next_look)
		return;
	process->next_look *= MANY_MORE;
	preload_small_files(deadline, listener->bpf, listener->store, (pid_t)event->pid);
}

/* Called with the mutex held. */
static int on_file_event(void *context, void *data, size_t size)
{
	const struct file_event *event = data;
	struct file_listener *listener = context;
	struct pending_file *pending = find_pending(listener, event->id);

	if (!pending) {
		struct reading *reading = begin_reading(listener, event->id, announced_path(event));

		memcpy(&reading->event, event, size);
		if (unwind_store_may_guess_from(listener->store, event->id))
			count_new_file(listener, event, reading->deadline);
		/* From here on its entry in the kernel's map of files can be evicted. */
		unwind_store_add(listener->store, event, -1, NULL);
		if (!submit(&opening_ops, reading))
			give_up(listener, event->id, FILE_SYSTEM_HANGS);
		pending = find_pending(listener, event->id);
	}
	pending->file.flags |= (event->roles & ROLE_EXECUTABLE ? BINARY_EXECUTABLE : 0) |
	                       (event->roles & ROLE_LAUNCHED ? BINARY_LAUNCHED : 0);
	return 0;
}

static void consume_events(void *context)
{
	struct file_listener *listener = context;

	LOCK_SCOPE(&listener->mutex);
	ring_buffer__consume(listener->ring);
}

/* The sampler never announces it. */
static void read_vdso(struct file_listener *listener)
{
	int fd = -1;

	if (failed(open_vdso(&fd)))
		return;

	struct reading *reading = begin_reading(listener, FILE_ID_VDSO, must_strdup("[vdso]"));

	reading->found.fd = fd;
	if (!submit(&reading_ops, reading))
		give_up(listener, FILE_ID_VDSO, FILE_SYSTEM_HANGS);
}

struct error *file_listener_start(struct tallyprof_bpf *bpf, struct unwind_store *store,
                                  struct symbolizers *symbolizers, struct file_listener **out)
{
	AUTO(file_listener) listener = must_calloc(1, sizeof(*listener));

	*listener = (struct file_listener){ .bpf = bpf,
		                            .store = store,
		                            .symbolizers = symbolizers,
		                            .mutex = PTHREAD_MUTEX_INITIALIZER };
	table_init(&listener->processes, new_files);
	listener->ring =
		ring_buffer__new(bpf_map__fd(bpf->maps.file_events), on_file_event, listener, NULL);
	if (!listener->ring)
		return error_os(errno, "open a BPF ring buffer");
	TRY(ring_thread_start(&(struct ring_thread_options){ .ring = listener->ring,
	                                                     .consume = consume_events,
	                                                     .context = listener },
	                      &listener->thread));
	LOCK_SCOPE(&listener->mutex);
	read_vdso(listener);
	*out = take(listener);
	return NULL;
}

void file_listener_stop(struct file_listener *listener)
{
	if (!listener)
		return;
	ring_thread_stop(listener->thread);
	vec_each (pending, &listener->pending)
		free(pending->file.path);
	vec_free(&listener->pending);
	table_free(&listener->processes);
	ring_buffer__free(listener->ring);
	free(listener);
}

void file_listener_await(struct file_listener *listener)
{
	consume_events(listener);

	uint64_t horizon = timer_every(listener->symbolizers->setup.patience_ns).due;

	file_jobs_await(listener->symbolizers->setup.jobs);
	LOCK_SCOPE(&listener->mutex);
	table_free(&listener->processes);
	deliver_missing(listener);
	vec_each (pending, &listener->pending)
		if (pending->deadline <= horizon) /* else it was announced while we waited */
			native_add_file(listener->symbolizers, &pending->file);
}
