#include "collect/collector.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include "base/units.h"
#include "collect/ingest.h"
#include "collect/preload.h"
#include "collect/sampler.h"
#include "collect/tasks.h"
#include "collect/tracks.h"
#include "os/cgroups.h"
#include "os/clock.h"
#include "os/kernel_version.h"
#include "profile/shorten.h"
#include "profile/windows.h"

/* A look at the host interrupts each CPU once, which is little beside this many samples. */
#define PERIODS_PER_LOOK 100
#define MIN_LOOK_NS (500 * NS_PER_MS)

/* Counts that run from the start, of which a slice takes what is new. */
struct running_totals {
	uint64_t duration_ns, cpu_time_ns, unfollowed_tasks;
	double expected;
	struct table_totals tables;
};

struct collector {
	const struct collector_options *options;
	struct profile *profile;
	struct notes *notes;
	struct tallyprof_bpf *bpf;
	struct event event; /* as in the options, until the kernel lowers its limit */
	struct sampler *sampler;
	struct generation *current, *spare;
	struct ring_buffer *rings;
	int news; /* an epoll of the rings, the intake and this: */
	int look_timer;
	uint64_t looked_ns; /* the time spent enabled by then */
	struct table_store *tables;
	struct intake *intake;
	struct file_registry *files;
	struct jit_names *jit;
	struct ingest *ingest;
	struct tracks tracks;
	uint64_t enabled_at; /* 0 while disabled */
	uint64_t earlier_ns; /* time spent enabled before that */
	uint64_t shorten_at; /* size of the profile */
	struct running_totals counted;
};

static int on_jit_event(void *context, void *event, size_t size)
{
	jit_names_announce(((struct collector *)context)->jit, event);
	return 0;
}

/* A request only wakes us. The generation itself says whether it still needs a drain. */
static int on_drain_request(void *context, void *request, size_t size)
{
	return 0;
}

/* We need a descriptor for each CPU and for each binary in use. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static void describe_recording(struct profile *profile, const struct event *event)
{
	struct recording *recording = &profile->recording;
	struct utsname system = { 0 };

	uname(&system);
	recording->event = profile_string(profile, event->name);
	recording->period = event->period;
	recording->frequency = event->frequency;
	recording->host = profile_string(profile, system.nodename);
	recording->kernel = profile_string(profile, system.release);
}

/* Makes the spare generation current. The kernel returns once every sampler has left the other. */
static struct error *swap_generations(struct collector *collector)
{
	struct generation *next = collector->spare;
	uint32_t zero = 0;

	if (bpf_map_update_elem(bpf_map__fd(collector->bpf->maps.generations), &zero, &next->fd,
	                        BPF_ANY))
		return error_os(errno, "swap the BPF maps");
	collector->spare = collector->current;
	collector->current = next;
	return NULL;
}

static bool can_use_tables(const struct collector *collector)
{
	struct utsname system = { 0 };

	uname(&system);
	if (!collector->options->unwind_memory)
		return false;
	if (!kernel_may_freeze(kernel_version_of(&system)))
		return true;
	notes_add(collector->notes, "stacks follow frame pointers alone, since unwinding by table "
	                            "could freeze this kernel; " KERNEL_FREEZE_REMEDY);
	return false;
}

static struct error *load_programs(struct collector *collector)
{
	const struct collector_options *options = collector->options;
	uint64_t size = options->map_size ? options->map_size
	                                  : generation_default_size(options->event.frequency);
	struct generation_plan plan = { size,
		                        options->event.has_branches || options->replays_branches,
		                        options->timeline_ns };
	uint64_t cgroup = 0;

	if (options->target.cgroup)
		TRY(cgroup_id_of(options->target.cgroup, &cgroup));
	TRY(generation_new(plan, &collector->current));
	TRY(generation_new(plan, &collector->spare));

	struct settings settings = {
		.layout = collector->current->layout,
		.cgroup = cgroup,
		.selection = options->target.pids.len ? SELECT_TREES : SELECT_ALL,
		.count_load = options->count_load,
		.use_tables = can_use_tables(collector),
	};

	TRY(programs_load(settings, collector->current->fd, &collector->bpf));
	collector->bpf->bss->timeline_period_ns = options->timeline_ns;
	return swap_generations(collector);
}

static struct error *schedule_looks(struct collector *collector)
{
	uint64_t hz = collector->event.frequency, ns = PERIODS_PER_LOOK * NS_PER_S / (hz ? hz : 1);
	struct timespec interval = timespec_of(ns > MIN_LOOK_NS ? ns : MIN_LOOK_NS);
	int timer = collector->look_timer =
		timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

	if (timer < 0 ||
	    timerfd_settime(timer, 0, &(struct itimerspec){ interval, interval }, NULL) ||
	    epoll_ctl(collector->news, EPOLL_CTL_ADD, timer,
	              &(struct epoll_event){ .events = EPOLLIN }))
		return error_os(errno, "make a timer");
	return NULL;
}

static struct error *listen_to_kernel(struct collector *collector)
{
	__auto_type maps = &collector->bpf->maps;
	struct epoll_event readable = { .events = EPOLLIN };

	TRY(intake_start(collector->bpf, collector->tables, &collector->intake));
	collector->news = epoll_create1(EPOLL_CLOEXEC);
	collector->rings =
		ring_buffer__new(bpf_map__fd(maps->jit_events), on_jit_event, collector, NULL);
	if (!collector->rings ||
	    ring_buffer__add(collector->rings, bpf_map__fd(maps->drain_requests), on_drain_request,
	                     collector) ||
	    epoll_ctl(collector->news, EPOLL_CTL_ADD, ring_buffer__epoll_fd(collector->rings),
	              &readable) ||
	    epoll_ctl(collector->news, EPOLL_CTL_ADD, intake_fd(collector->intake), &readable))
		return error_os(errno, "open the BPF ring buffers");
	return schedule_looks(collector);
}

/* The time since the Unix epoch, on a clock that is never stepped. */
static uint64_t steady_time(const struct collector *collector)
{
	return clock_ns(CLOCK_MONOTONIC) + collector->bpf->rodata->settings.epoch_offset_ns;
}

struct error *collector_open(const struct collector_options *options, struct profile *profile,
                             struct notes *notes, struct collector **out)
{
	AUTO(collector) collector = must_calloc(1, sizeof(*collector));

	*collector = (struct collector){ options,
		                         profile,
		                         notes,
		                         .event = options->event,
		                         .news = -1,
		                         .look_timer = -1,
		                         .shorten_at = options->memory_limit };
	event_fit_limit(&collector->event, event_rate_limit());
	describe_recording(profile, &collector->event);
	table_intern(&profile->windows, { new_run_id() });
	collector->tracks = (struct tracks){ profile, profile->windows.at[0].run,
		                             options->timeline_ns, options->timeline_size };
	raise_descriptor_limit();
	TRY(load_programs(collector));
	TRY(sampler_open(collector->bpf, &collector->event, &collector->sampler));
	collector->tables = table_store_new(
		collector->bpf,
		collector->bpf->rodata->settings.use_tables ? options->unwind_memory : 0,
		options->search);
	preload_target(collector->tables, &options->target);
	collector->files = file_registry_new(collector->tables, profile, options->search,
	                                     options->naming, notes);
	collector->jit = jit_names_new(profile, notes);
	collector->ingest = ingest_new(collector->bpf, profile, collector->files, collector->jit,
	                               &options->labels);
	TRY(listen_to_kernel(collector));
	TRY(tasks_follow(collector->bpf, &options->target.pids));
	table_store_wait(collector->tables);
	collector->tracks.start_ns = profile->recording.start_ns = steady_time(collector);
	*out = take(collector);
	return NULL;
}

void collector_close(struct collector *collector)
{
	if (!collector)
		return;
	sampler_close(collector->sampler);
	ingest_free(collector->ingest);
	jit_names_free(collector->jit);
	file_registry_free(collector->files);
	intake_stop(collector->intake);
	table_store_free(collector->tables);
	cleanup_close(&collector->news);
	cleanup_close(&collector->look_timer);
	ring_buffer__free(collector->rings);
	programs_unload(collector->bpf);
	generation_free(collector->current);
	generation_free(collector->spare);
	free(collector);
}

static uint64_t time_enabled(const struct collector *collector)
{
	return collector->earlier_ns +
	       (collector->enabled_at ? clock_ns(CLOCK_MONOTONIC) - collector->enabled_at : 0);
}

struct error *collector_enable(struct collector *collector, bool enable)
{
	if (enable == (collector->enabled_at != 0))
		return NULL;
	if (enable)
		TRY(tasks_settle(collector->bpf, true));
	TRY(sampler_enable(collector->sampler, enable));
	tracks_note_sampling(&collector->tracks, enable, steady_time(collector));
	collector->earlier_ns = time_enabled(collector);
	collector->enabled_at = enable ? clock_ns(CLOCK_MONOTONIC) : 0;
	return enable ? NULL : tasks_settle(collector->bpf, false);
}

int collector_fd(const struct collector *collector)
{
	return collector->news;
}

static struct error *read_rings(struct collector *collector)
{
	auto_vec arrival_list arrivals = intake_take(collector->intake);

	vec_each (arrival, &arrivals) {
		file_registry_add(collector->files, arrival);
		found_file_close(&arrival->file);
	}
	return ring_buffer__consume(collector->rings) < 0
	               ? error_os(errno, "read a BPF ring buffer")
	               : NULL;
}

static void keep_within_memory_limit(struct collector *collector)
{
	uint64_t limit = collector->options->memory_limit;

	if (profile_bytes(collector->profile) <= collector->shorten_at)
		return;
	notes_add(collector->notes,
	          "the profile reached the memory limit of %s, so its coldest stacks were cut to "
	          "leaf and caller; --memory-limit raises it",
	          format_size(limit).text);
	/* Go well below the limit, so that the next drain need not do this again. */
	profile_shorten(collector->profile, limit / 4 * 3);

	uint64_t left = profile_bytes(collector->profile);

	if (left > limit)
		notes_add(collector->notes,
		          "leaves, callers and names alone exceed the memory limit; they are kept");
	collector->shorten_at = left / 3 * 4 > limit ? left / 3 * 4 : limit;
}

struct error *collector_drain(struct collector *collector)
{
	TRY(swap_generations(collector));
	TRY(read_rings(collector)); /* now every file of the old generation has been announced */
	ingest_generation(collector->ingest, collector->spare, collector->event.period);
	tracks_ingest(&collector->tracks, collector->spare);
	collector->bpf->bss->timeline_period_ns = collector->tracks.period_ns;
	generation_clear(collector->spare);
	keep_within_memory_limit(collector);
	return NULL;
}

bool collector_has_work(const struct collector *collector)
{
	return generation_wants_drain(collector->current) ||
	       file_registry_is_crowded(collector->files);
}

static void update_totals(struct collector *collector)
{
	struct recording *recording = &collector->profile->recording;
	const struct running_totals before = collector->counted;
	struct running_totals now = { time_enabled(collector), collector->bpf->bss->cpu_time_ns,
		                      collector->bpf->bss->tasks_unfollowed, before.expected };

	recording->end_ns = steady_time(collector);
	tracks_extend(&collector->tracks, recording->end_ns);
	now.tables = table_store_totals(collector->tables, collector->notes);
	if (event_is_clock(&collector->event))
		now.expected += (double)(now.cpu_time_ns - before.cpu_time_ns) /
		                (double)collector->event.period;
	recording->duration_ns += now.duration_ns - before.duration_ns;
	recording->cpu_time_ns += now.cpu_time_ns - before.cpu_time_ns;
	recording->unfollowed_tasks += now.unfollowed_tasks - before.unfollowed_tasks;
	recording->expected += llround(now.expected) - llround(before.expected);
	recording->tables.built += now.tables.built - before.tables.built;
	recording->tables.cpu_time_ns += now.tables.cpu_time_ns - before.tables.cpu_time_ns;
	recording->tables.peak_bytes = now.tables.peak_bytes;
	collector->counted = now;
}

static struct error *drain_and_total(struct collector *collector)
{
	TRY(tasks_settle(collector->bpf, collector->enabled_at != 0));
	TRY(collector_drain(collector));
	update_totals(collector);
	return NULL;
}

/*
 * Above its limit the kernel leaves out samples, and always those late in a tick. So the rate comes
 * down, and each sample from here on weighs more.
 */
static struct error *follow_rate_limit(struct collector *collector, uint64_t unwatched_ns)
{
	struct event slower = collector->event;

	if (!event_fit_limit(&slower, event_rate_limit()))
		return NULL;
	TRY(sampler_set_period(collector->sampler, slower.period));
	TRY(drain_and_total(collector));
	notes_add(collector->notes,
	          "kernel.perf_event_max_sample_rate fell, so sampling went from %" PRIu64
	          " to %" PRIu64 " Hz, after at most %s of throttling",
	          collector->event.frequency, slower.frequency, format_duration(unwatched_ns).text);
	collector->profile->recording.throttled_ns += unwatched_ns;
	collector->event = slower;
	return NULL;
}

/* A CPU that cannot be sampled is no reason to give up the others. */
static void follow_cpus(struct collector *collector)
{
	struct recording *recording = &collector->profile->recording;
	auto_vec cpu_gaps gaps = { 0 };
	AUTO(error) err = sampler_cover_cpus(collector->sampler, time_enabled(collector), &gaps);

	if (err)
		notes_add(collector->notes, "a CPU that came online is not sampled: %s",
		          err->message);
	vec_each (gap, &gaps) {
		recording->cpu_gaps++;
		recording->cpu_gap_ns += gap->ns;
		notes_add(collector->notes, "CPU %d came online, and is sampled after a gap of %s",
		          gap->cpu, format_duration(gap->ns).text);
	}
}

static struct error *look_at_host(struct collector *collector)
{
	uint64_t firings, before = collector->looked_ns;

	if (read(collector->look_timer, &firings, sizeof(firings)) < 0 || !collector->enabled_at)
		return NULL;
	collector->looked_ns = time_enabled(collector);
	follow_cpus(collector);
	return follow_rate_limit(collector, collector->looked_ns - before);
}

struct error *collector_poll(struct collector *collector)
{
	TRY(read_rings(collector));
	TRY(look_at_host(collector));
	if (file_registry_is_crowded(collector->files))
		return collector_checkpoint(collector);
	return generation_wants_drain(collector->current) ? collector_drain(collector) : NULL;
}

struct error *collector_checkpoint(struct collector *collector)
{
	TRY(drain_and_total(collector));
	collector->profile->recording.is_checkpoint = true;
	file_registry_sweep(collector->files);
	return NULL;
}

struct error *collector_take_slice(struct collector *collector, bool sweep_files,
                                   struct profile **out)
{
	struct profile *profile = collector->profile;

	TRY(drain_and_total(collector));
	jit_names_finish(collector->jit);
	file_registry_finish(collector->files);
	if (sweep_files)
		file_registry_sweep(collector->files);

	struct profile *slice = profile_new(), empty = *slice;

	*slice = *profile;
	*profile = empty;
	describe_recording(profile, &collector->event);
	profile->recording.start_ns = slice->recording.end_ns;
	file_registry_renew(collector->files, slice);
	jit_names_renew(collector->jit);

	collector->shorten_at = collector->options->memory_limit;
	slice->recording.start_ns -= collector->bpf->rodata->settings.epoch_offset_ns;
	slice->recording.end_ns -= collector->bpf->rodata->settings.epoch_offset_ns;
	slice->recording.is_checkpoint = false;
	table_free(&slice->windows);
	*out = slice;
	return NULL;
}

bool collector_is_spent(const struct collector *collector)
{
	return collector->bpf->bss->file_ids_given > FILE_ID_LIMIT / 4 * 3;
}

struct error *collector_finish(struct collector *collector)
{
	TRY(collector_enable(collector, false));
	TRY(collector_drain(collector));
	update_totals(collector);
	collector->profile->recording.is_checkpoint = false;
	sampler_close(take(collector->sampler));
	tallyprof_bpf__detach(collector->bpf);
	if (collector->tracks.period_ns > collector->options->timeline_ns)
		notes_add(collector->notes,
		          "the timeline filled its %s, so its period grew to %g ms; "
		          "--timeline-size raises that",
		          format_size(collector->tracks.max_bytes).text,
		          (double)collector->tracks.period_ns / NS_PER_MS);
	jit_names_finish(collector->jit);
	file_registry_finish(collector->files);
	return NULL;
}

struct error *collector_replay(struct collector *collector, const struct branch_stack *branches)
{
	uint32_t is_counted = false;

	TRY(programs_run(collector->bpf->progs.replay_branches, (uintptr_t)branches, &is_counted));
	return is_counted ? NULL : error_new("the kernel could not read the branches");
}

struct progress collector_progress(const struct collector *collector)
{
	struct cpu_totals pending = generation_totals(collector->current);
	struct progress progress = { time_enabled(collector),
		                     collector->profile->recording.taken + pending.taken, 0,
		                     collector->enabled_at };

	vec_each (loss, &collector->profile->losses)
		progress.lost += loss->count;
	for (int reason = 0; reason < LOSS_REASONS; reason++)
		progress.lost += pending.lost[reason];
	return progress;
}

struct image *collector_image(struct collector *collector, uint32_t binary)
{
	return file_registry_image(collector->files, binary);
}
