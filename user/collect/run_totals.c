#include "collect/run_totals.h"

#include <math.h>

#include "os/clock.h"

uint64_t run_totals_sampling_ns(const struct run_totals *totals)
{
	return totals->earlier_ns +
	       (totals->enabled_at ? clock_ns(CLOCK_MONOTONIC) - totals->enabled_at : 0);
}

void run_totals_set_enabled(struct run_totals *totals, bool is_enabled)
{
	totals->earlier_ns = run_totals_sampling_ns(totals);
	totals->enabled_at = is_enabled ? clock_ns(CLOCK_MONOTONIC) : 0;
}

void run_totals_update(struct run_totals *totals, const struct run_counters *now,
                       const struct event *event, struct recording *recording)
{
	const struct run_counters *before = &totals->counters;
	uint64_t new_cpu_ns = now->cpu_time_ns - before->cpu_time_ns;

	if (event_is_clock(event))
		totals->exactly_expected += (double)new_cpu_ns / (double)event->period -
		                            (double)(now->ticks_left_out - before->ticks_left_out);

	/* Rounding the running sum, and not each part, keeps short slices from drifting. */
	uint64_t expected = llround(fmax(totals->exactly_expected, (double)totals->expected));

	recording->duration_ns += now->sampling_ns - before->sampling_ns;
	recording->cpu_time_ns += new_cpu_ns;
	recording->unfollowed_tasks += now->unfollowed_tasks - before->unfollowed_tasks;
	recording->expected += expected - totals->expected;
	recording->unwind.built += now->unwind.built - before->unwind.built;
	recording->unwind.cpu_time_ns += now->unwind.cpu_time_ns - before->unwind.cpu_time_ns;
	recording->unwind.peak_bytes = now->unwind.peak_bytes;
	recording->unwind.refused += now->unwind.refused - before->unwind.refused;
	recording->unwind.is_turned_off = now->unwind.is_turned_off;
	recording->unwind.max_stack = now->unwind.max_stack;
	totals->counters = *now;
	totals->expected = expected;
}
