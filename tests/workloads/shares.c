/*
 * shares MS: uses that much more CPU, 3:1 in hot_a and hot_b by its CPU clock. Rounds in that ratio
 * would not do: under an emulator they come out near 72:28 in time.
 */
#include "workload.h"

KEEP void hot_a(long rounds)
{
	BURN(rounds);
}

KEEP void hot_b(long rounds)
{
	BURN(rounds + 1);
}

static long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv)
{
	long now = cpu_ns(), end = now + number_argument(argc, argv, 1, 1000) * 1000000;
	long lead_of_a = 0;

	/* The function that is behind gets a turn of random length, out of step with the timer. */
	for (unsigned random = 1; now < end; random = random * 1664525 + 1013904223) {
		long began = now, weight = lead_of_a > 0 ? -3 : 1;

		if (weight > 0)
			hot_a(random >> 12);
		else
			hot_b(random >> 12);
		now = cpu_ns();
		lead_of_a += weight * (now - began);
	}
	return 0;
}
