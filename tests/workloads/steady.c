/*
 * steady MS PERIOD-MS: uses MS of the CPU time that a timer of that period can see. A virtual CPU
 * that its host keeps waiting gains CPU time, but its timer fires only once for the whole stall. So
 * a stall counts here as one period at most.
 */
#include "workload.h"

KEEP void steady_main(long wanted_ns, long period_ns)
{
	for (long seen = 0, last = clock_ns(CLOCK_THREAD_CPUTIME_ID); seen < wanted_ns;) {
		BURN(20000);

		long now = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		seen += now - last < period_ns ? now - last : period_ns;
		last = now;
	}
}

int main(int argc, char **argv)
{
	steady_main(number_argument(argc, argv, 1, 1000) * 1000000,
	            number_argument(argc, argv, 2, 10) * 1000000);
	return 0;
}
