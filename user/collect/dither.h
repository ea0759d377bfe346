/*
 * Keeps the sampler out of step with periodic programs.
 *
 * Any fixed period is that of some loop, which is then always sampled at the same point. So a CPU's
 * real period is 1 to 2% off the nominal one, and is drawn anew for each stretch of time. It is
 * shorter while the CPU has had too few ticks, and longer while it has had too many. So every
 * sample can weigh the nominal period.
 */
#pragma once

#include "collect/event.h"

/*
 * In a stretch, a CPU gains or loses a whole number of ticks. The samples then pass evenly, that
 * many times, through a loop that has the nominal period.
 */
struct stretch {
	uint64_t ns;
	uint64_t periods; /* nominal ones */
	uint64_t slip;    /* the ticks that are gained or lost */
};

/* Of one CPU's event. Zeroed, it is at the start. */
struct dither {
	uint64_t period;
	uint64_t began_at; /* the event's count when that was set */
	double ticks_owed;
};

/* For the stretch that begins after so much sampling. */
struct stretch dither_plan(const struct event *event, uint64_t elapsed_ns, uint32_t random);
/* Whether the period is to change, now that the event has reached this count. */
bool dither_is_due(const struct dither *dither, const struct event *event, uint64_t count);
/* Ends a stretch. The kernel drops the unfinished period when it is given a new one. */
void dither_settle(struct dither *dither, uint64_t nominal_period, uint64_t count);
/* Sets dither->period for a new stretch. */
void dither_choose(struct dither *dither, const struct event *event, const struct stretch *stretch);
