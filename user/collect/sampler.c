#include "collect/sampler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

struct sampler {
	VEC(int) events;
};

static struct error *explain_open_failure(const struct event *event, int cpu, int code)
{
	if (!event_is_clock(event) && (code == ENOENT || code == EOPNOTSUPP))
		return error_new("this machine has no counter for %s, like most virtual machines; "
		                 "leave out -e to sample by the timer",
		                 event->name);
	return error_os(code, "open %s event on CPU %d", event->name, cpu);
}

struct error *sampler_open(struct tallyprof_bpf *bpf, const struct event *event,
                           struct sampler **out)
{
	AUTO(sampler) sampler = must_calloc(1, sizeof(*sampler));

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		int fd = event_open(event, cpu);

		if (fd < 0 && errno == ENODEV) /* offline */
			continue;
		if (fd < 0)
			return explain_open_failure(event, cpu, errno);
		vec_push(&sampler->events, fd);
		/* Unlike libbpf's attach, this does not enable the event, and takes no second fd.
		 */
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(bpf->progs.on_sample)))
			return error_os(errno, "attach the sampler on CPU %d", cpu);
	}
	if (!sampler->events.len)
		return explain_open_failure(event, 0, ENOENT);
	*out = take(sampler);
	return NULL;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	vec_each (fd, &sampler->events)
		close(*fd);
	vec_free(&sampler->events);
	free(sampler);
}

struct error *sampler_enable(struct sampler *sampler, bool enable)
{
	vec_each (fd, &sampler->events)
		if (ioctl(*fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			return error_os(errno, "%s a perf event", enable ? "enable" : "disable");
	return NULL;
}
