#include "collect/dither.h"

#include <linux/perf_event.h>

#include "base/units.h"

/*
 * A stretch takes each CPU two interrupts, which is cheap beside this many samples. At high rates
 * it is longer, but only a part of the time so far, so that a short recording's total is close too.
 */
#define FEWEST_PERIODS 100
#define SHORTEST_NS (100 * NS_PER_MS)
#define LONGEST_NS (500 * NS_PER_MS)
#define PARTS_OF_ELAPSED 4

/* A period that the user has given in events stays, and page faults do not come by the clock. */
static bool is_dithered(const struct event *event)
{
	return event_is_clock(event) || (event->per_second && event->type != PERF_TYPE_SOFTWARE);
}

struct stretch dither_plan(const struct event *event, uint64_t elapsed_ns, uint32_t random)
{
	uint64_t period_ns =
		event_is_clock(event) ? event->period : NS_PER_S / (event->frequency ?: 1);
	uint64_t ns = elapsed_ns / PARTS_OF_ELAPSED;

	ns = ns < SHORTEST_NS ? SHORTEST_NS : ns < LONGEST_NS ? ns : LONGEST_NS;
	period_ns = period_ns ?: 1;

	uint64_t least = ns / period_ns > FEWEST_PERIODS ? ns / period_ns : FEWEST_PERIODS;
	uint64_t periods = least + (random & UINT16_MAX) * least / 2 / UINT16_MAX;
	uint64_t least_slip = (periods + 99) / 100, most_slip = periods / 50;

	return (struct stretch){ .ns = periods * period_ns,
		                 .periods = periods,
		                 .slip = least_slip +
		                         (random >> 16) % (most_slip - least_slip + 1) };
}

/* A CPU that has counted little would lose most of its ticks with the unfinished periods. */
bool dither_is_due(const struct dither *dither, const struct event *event, uint64_t count)
{
	return is_dithered(event) &&
	       (count - dither->began_at) / event->period >= FEWEST_PERIODS / 2;
}

void dither_settle(struct dither *dither, uint64_t nominal_period, uint64_t count)
{
	uint64_t counted = count - dither->began_at, ticks = counted / dither->period;

	dither->ticks_owed += (double)counted / (double)nominal_period - (double)ticks;
	dither->began_at = count;
}

static uint64_t period_for(const struct event *event, const struct stretch *stretch, uint64_t ticks)
{
	return (uint64_t)((double)event->period * (double)stretch->periods / (double)ticks);
}

void dither_choose(struct dither *dither, const struct event *event, const struct stretch *stretch)
{
	uint64_t shorter = period_for(event, stretch, stretch->periods + stretch->slip);
	uint64_t longer = period_for(event, stretch, stretch->periods - stretch->slip);
	bool is_behind = dither->ticks_owed > 0;

	if (!is_dithered(event))
		dither->period = event->period;
	else if (event_is_clock(event))
		dither->period = is_behind && shorter >= SHORTEST_CLOCK_PERIOD ? shorter : longer;
	else
		dither->period = (is_behind ? shorter : longer) | 1;
}
