/* here MS: with there.c, a program of two units, both with hot inlined code. */
#include "../workloads/workload.h"
#include "mixer.h"

KEEP unsigned long mix_here(long rounds)
{
	unsigned long state = 1;

	while (rounds--)
		state = small_there(mix_step(state));
	return state;
}

int main(int argc, char **argv)
{
	unsigned long sum = 0;

	for (long ms = number_argument(argc, argv, 1, 1000); cpu_ms() < ms;)
		sum += mix_here(100000 + ms) + mix_there(100000 + ms);
	return sum == 42;
}
