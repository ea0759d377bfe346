/*
 * The figures that a recording has beside its samples: how long it sampled, how much CPU time the
 * target used, and so how many samples were to be expected. They run from the collector's start,
 * while the agent empties the profile for each slice, so a profile gets only what is new.
 */
#pragma once

#include "collect/event.h"
#include "profile/profile.h"

/* Counts from the collector's start. */
struct run_counters {
	uint64_t sampling_ns, cpu_time_ns, unfollowed_tasks;
	uint64_t ticks_left_out; /* to keep within the limit on overhead */
	struct unwind_totals unwind;
};

/* Zeroed, it is at the start, with sampling off. */
struct run_totals {
	uint64_t enabled_at; /* on the monotonic clock; 0 while sampling is off */
	uint64_t earlier_ns; /* time spent sampling before that */
	/* What profiles have been given so far: */
	struct run_counters counters;
	uint64_t expected;
	double exactly_expected; /* it may be less, where a sample stands for ticks to come */
};

void run_totals_set_enabled(struct run_totals *totals, bool is_enabled);
uint64_t run_totals_sampling_ns(const struct run_totals *totals);
/* Adds to recording what is new since the last call, all of which was sampled with `event`. */
void run_totals_update(struct run_totals *totals, const struct run_counters *now,
                       const struct event *event, struct recording *recording);
