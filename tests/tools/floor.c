/*
 * floor SECONDS HZ [hooks]: the least that any BPF profiler can cost. Runs an empty program on a
 * timer on every CPU and, with `hooks`, on the scheduler's tracepoints. It looks at nothing, and
 * prints "ready".
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "collect/event.h"

static int load_empty(enum bpf_prog_type type, const char *tracepoint)
{
	static const struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
		                                { BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options);

	if (tracepoint) {
		options.expected_attach_type = BPF_TRACE_RAW_TP;
		options.attach_btf_id = libbpf_find_vmlinux_btf_id(tracepoint, BPF_TRACE_RAW_TP);
	}
	return bpf_prog_load(type, "floor", "GPL", code, ARRAY_LEN(code), &options);
}

int main(int argc, char **argv)
{
	static const char *const hooks[] = { "sched_switch", "sched_wakeup", "sched_wakeup_new" };
	int sampler = load_empty(BPF_PROG_TYPE_PERF_EVENT, NULL);
	struct event event;

	if (argc < 3 ||
	    failed(event_choose("cpu-clock", strtoull(argv[2], NULL, 10), 0, &event, NULL)))
		return 2;
	for (size_t i = 0; argc > 3 && i < ARRAY_LEN(hooks); i++)
		if (bpf_raw_tracepoint_open(NULL, load_empty(BPF_PROG_TYPE_TRACING, hooks[i])) < 0)
			return 1;
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		int fd = event_open(&event, cpu);

		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, sampler) ||
		    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
			return 1;
	}
	puts("ready");
	fflush(stdout);
	sleep(strtoul(argv[1], NULL, 10));
	return 0;
}
