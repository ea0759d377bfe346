/*
 * Preloaded into tallyprof, it turns the timer into an event that fires at every page fault. The
 * agent has no -e, so this is how its tests get exact counts from workloads/faults.c.
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/syscall.h>

#define MAX_ARGUMENTS 6

long syscall(long number, ...)
{
	long (*real_syscall)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long values[MAX_ARGUMENTS];
	struct perf_event_attr changed;
	va_list arguments;

	va_start(arguments, number);
	for (size_t i = 0; i < MAX_ARGUMENTS; i++)
		values[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_perf_event_open) {
		changed = *(struct perf_event_attr *)values[0];
		if (changed.type == PERF_TYPE_SOFTWARE &&
		    changed.config == PERF_COUNT_SW_CPU_CLOCK) {
			changed.config = PERF_COUNT_SW_PAGE_FAULTS;
			changed.sample_period = 1;
			values[0] = (long)&changed;
		}
	}
	return real_syscall(number, values[0], values[1], values[2], values[3], values[4],
	                    values[5]);
}

/* A change of the rate leaves the event firing at every fault. */
int ioctl(int fd, unsigned long request, void *argument)
{
	int (*real_ioctl)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");

	return real_ioctl(fd, request, request == PERF_EVENT_IOC_PERIOD ? &(__u64){ 1 } : argument);
}
