/* Measures how long a thread is interrupted for. */
#pragma once

#include "workload.h"

#define SHORTEST_GAP_NS 700
#define LONGEST_GAP_NS 1000000

struct gaps {
	long median_ns; /* at a rate well above the kernel's tick, that is a sample's */
	double share;   /* of the time */
};

/* Spins on the clock, in the function that it stands in. */
static inline __attribute__((always_inline)) struct gaps spin_for_gaps(long ms)
{
	static int counts[LONGEST_GAP_NS];
	long gaps = 0, lost = 0, median = 0;

	for (long last = clock_ns(CLOCK_MONOTONIC), end = last + ms * 1000000, now;
	     (now = clock_ns(CLOCK_MONOTONIC)) < end; last = now) {
		if (now - last >= SHORTEST_GAP_NS && now - last < LONGEST_GAP_NS) {
			counts[now - last]++;
			gaps++;
			lost += now - last;
		}
	}
	for (long below = 0; (below += counts[median]) < gaps / 2;)
		median++;
	return (struct gaps){ .median_ns = median, .share = (double)lost / 1e6 / (double)ms };
}
