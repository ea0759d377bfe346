#include "collect/host_monitor.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/timerfd.h>

#include "os/clock.h"

struct error *host_monitor_open(struct host_monitor *monitor)
{
	monitor->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	return monitor->timer < 0 ? error_os(errno, "make a timer") : NULL;
}

struct error *host_monitor_schedule(const struct host_monitor *monitor, uint64_t sampling_ns)
{
	uint64_t due_ns = monitor->checked_ns + sampler_stretch_ns(monitor->sampler);
	uint64_t wait_ns = due_ns > sampling_ns + NS_PER_MS ? due_ns - sampling_ns : NS_PER_MS;
	struct itimerspec schedule = { .it_value = timespec_of(wait_ns) };

	return timerfd_settime(monitor->timer, 0, &schedule, NULL) ? error_os(errno, "set a timer")
	                                                           : NULL;
}

void host_monitor_close(struct host_monitor *monitor)
{
	cleanup_close(&monitor->timer);
}

bool host_monitor_is_due(const struct host_monitor *monitor)
{
	uint64_t firings;

	return read(monitor->timer, &firings, sizeof(firings)) > 0;
}

/* A CPU that cannot be sampled is no reason to give up the others. */
static void check_cpus(const struct host_monitor *monitor, uint64_t sampling_ns)
{
	auto_vec cpu_gaps gaps = { 0 };
	AUTO(error) err = sampler_cover_cpus(monitor->sampler, sampling_ns, &gaps);

	if (err)
		notes_add(monitor->notes, "a CPU that came online is not sampled: %s",
		          err->message);
	vec_each (gap, &gaps) {
		monitor->recording->cpu_gaps++;
		monitor->recording->cpu_gap_ns += gap->ns;
		notes_add(monitor->notes, "CPU %d came online, and is sampled after a gap of %s",
		          gap->cpu, format_duration(gap->ns).text);
	}
}

/*
 * Above its limit the kernel leaves out samples, and always those late in a tick. So the rate comes
 * down, and each sample from here on weighs more.
 */
static void check_rate_limit(const struct host_monitor *monitor, uint64_t unchecked_ns,
                             struct event *event)
{
	uint64_t old_hz = event->frequency;

	if (!event_fit_limit(event, event_rate_limit()))
		return;
	notes_add(monitor->notes,
	          "kernel.perf_event_max_sample_rate fell, so sampling went from %" PRIu64
	          " to %" PRIu64 " Hz, after at most %s of throttling",
	          old_hz, event->frequency, format_duration(unchecked_ns).text);
	monitor->recording->throttled_ns += unchecked_ns;
}

struct error *host_monitor_check(struct host_monitor *monitor, uint64_t sampling_ns,
                                 struct event *event)
{
	uint64_t unchecked_ns = sampling_ns - monitor->checked_ns;

	monitor->checked_ns = sampling_ns;
	check_cpus(monitor, sampling_ns);
	check_rate_limit(monitor, unchecked_ns, event);
	TRY(sampler_begin_stretch(monitor->sampler, event, sampling_ns));
	return host_monitor_schedule(monitor, sampling_ns);
}
