/* Times at which a loop has something to do. */
#pragma once

#include "base/units.h"
#include "os/clock.h"

#define NEVER UINT64_MAX

struct timer {
	uint64_t due, interval;
};

/* With an interval of 0, it is never due. */
static inline struct timer timer_every(uint64_t interval)
{
	return (struct timer){ .due = interval ? clock_ns(CLOCK_MONOTONIC) + interval : NEVER,
		               .interval = interval };
}

/* True once each time that the timer falls due. */
static inline bool timer_fired(struct timer *timer)
{
	if (clock_ns(CLOCK_MONOTONIC) < timer->due)
		return false;
	*timer = timer_every(timer->interval);
	return true;
}

/* How long until the first of them is due. */
static inline struct timespec timers_wait(const struct timer *timers, size_t count)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC), due = NEVER;

	for (size_t i = 0; i < count; i++)
		due = timers[i].due < due ? timers[i].due : due;
	return timespec_of(due > now ? due - now : 0);
}
