/*
 * Threads that never sleep, and so give the process an exact load. The crowd shares the main
 * thread's CPU: it is runnable whenever that one runs. Each helper has another CPU to itself.
 */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "workload.h"

static cpu_set_t usable_cpus;
static atomic_long spinners_started, questions, answers, switches_seen;
static long helper_count;
static bool helpers_are_nudged;

static inline void set_name(const char *name)
{
	prctl(PR_SET_NAME, name);
}

static inline void move_to_cpu(long nth)
{
	cpu_set_t one;
	int cpu = 0;

	while (!CPU_ISSET(cpu, &usable_cpus) || nth--)
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

/* The last that the kernel allows, whatever the affinity that was inherited. */
static inline void move_to_last_cpu(void)
{
	memset(&usable_cpus, 0xff, sizeof(usable_cpus));
	sched_setaffinity(0, sizeof(usable_cpus), &usable_cpus);
	sched_getaffinity(0, sizeof(usable_cpus), &usable_cpus);
	move_to_cpu(CPU_COUNT(&usable_cpus) - 1);
}

/* Takes a page fault, so that the sampler sees this thread on a CPU. */
static inline void nudge(void)
{
	volatile char *fresh =
		mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*fresh = 1;
	munmap((void *)fresh, 1);
}

/* For kernels that leave some switches to a thread unreported: helpers then nudge in each round. */
static inline void set_nudged(long is_on)
{
	helpers_are_nudged = is_on;
}

static inline void *spin_in_crowd(void *unused)
{
	nudge();
	spinners_started++;
	for (;;)
		BURN(1000);
}

static inline void *spin_as_helper(void *nth_cpu)
{
	struct rusage usage;

	move_to_cpu((long)nth_cpu);
	spinners_started++;
	for (long answered = 0;; answered++) {
		while (questions == answered)
			;
		getrusage(RUSAGE_THREAD, &usage);
		switches_seen += usage.ru_nvcsw + usage.ru_nivcsw;
		if (helpers_are_nudged)
			nudge();
		answers++;
	}
}

static inline void start_spinners(long count, void *(*spin)(void *))
{
	pthread_t thread;

	spinners_started = 0;
	for (long i = 0; i < count; i++)
		if (pthread_create(&thread, NULL, spin, (void *)i))
			exit(1);
	while (spinners_started < count)
		sched_yield();
}

static inline void start_crowd(long count)
{
	start_spinners(count, spin_in_crowd);
}

static inline void start_helpers(long count)
{
	if (helper_count || count >= CPU_COUNT(&usable_cpus))
		exit(2);
	start_spinners(helper_count = count, spin_as_helper);
}

/* How often the helpers have left their CPUs so far, by their own word. */
static inline long helpers_count_switches(void)
{
	switches_seen = answers = 0;
	questions++;
	while (answers < helper_count)
		;
	return switches_seen;
}
