#include "../workloads/workload.h"
#include "mixer.h"

unsigned long small_there(unsigned long state)
{
	return state * state + (state >> 3);
}

KEEP unsigned long mix_there(long rounds)
{
	unsigned long state = 2;

	while (rounds--)
		state = mix_step(state);
	return state;
}
