/*
 * gaps MS: after a line of input, spins on the clock 32 frames deep, and prints the median length
 * in nanoseconds of the interruptions. At a rate well above the kernel's tick, that is a sample's.
 */
#include <stdio.h>

#include "workload.h"

#define SHORTEST_GAP_NS 700
#define LONGEST_GAP_NS 200000

static long counts[LONGEST_GAP_NS], gaps;

KEEP void descend(int levels, long ms)
{
	if (levels) {
		descend(levels - 1, ms);
		NO_TAIL_CALL();
		return;
	}
	for (long last = clock_ns(CLOCK_MONOTONIC), end = last + ms * 1000000, now;
	     (now = clock_ns(CLOCK_MONOTONIC)) < end; last = now) {
		if (now - last >= SHORTEST_GAP_NS && now - last < LONGEST_GAP_NS) {
			counts[now - last]++;
			gaps++;
		}
	}
}

int main(int argc, char **argv)
{
	long median = 0;

	getchar();
	descend(25, number_argument(argc, argv, 1, 1000)); /* the C library adds 6 */
	for (long below = 0; (below += counts[median]) < gaps / 2;)
		median++;
	printf("%ld\n", median);
	return 0;
}
