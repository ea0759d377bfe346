/* spin MS [a|b]: uses that much more CPU, 3:1 in hot_a and hot_b, or all in one of them. */
#include "workload.h"

KEEP void hot_a(long rounds)
{
	BURN(rounds);
}

KEEP void hot_b(long rounds)
{
	BURN(rounds + 1);
}

KEEP int spin_main(int argc, char **argv)
{
	long now = clock_ns(CLOCK_THREAD_CPUTIME_ID), lead_of_a = 0;
	long end = now + number_argument(argc, argv, 1, 1000) * 1000000;
	int only = argc > 2 ? argv[2][0] : 0;

	/*
	 * The function that is behind by the clock goes next: under an emulator, rounds of 3:1 take
	 * 72:28. Turns vary widely and at random, so that they cannot keep step with the timer.
	 */
	for (unsigned random = 1; now < end; random = random * 1664525 + 1013904223) {
		int turn_of_a = only ? only == 'a' : lead_of_a <= 0;
		long began = now;

		if (turn_of_a)
			hot_a(random >> 12);
		else
			hot_b(random >> 12);
		now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		lead_of_a += (turn_of_a ? 1 : -3) * (now - began);
	}
	return 0;
}

#ifndef AS_LIBRARY
int main(int argc, char **argv)
{
	int status = spin_main(argc, argv);

	NO_TAIL_CALL();
	return status;
}
#endif
