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
	long ms = cpu_ms() + number_argument(argc, argv, 1, 1000);
	int only = argc > 2 ? argv[2][0] : 0;

	/* The rounds vary widely and at random, so that they cannot keep step with the timer. */
	for (unsigned random = 1; cpu_ms() < ms; random = random * 1664525 + 1013904223) {
		long rounds = random >> 14;

		if (only != 'b')
			hot_a(3 * rounds);
		if (only != 'a')
			hot_b(rounds);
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
