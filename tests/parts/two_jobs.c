/*
 * two_jobs JOB: does job 0 or 1, 200 times. They take different ways through one function, call
 * different targets from one place, and job 1 has a function to itself.
 */
#include "bare.h"

#define LEAF(name, tag)                                                                            \
	KEEP void name(void)                                                                       \
	{                                                                                          \
		STIR(tag);                                                                         \
		STIR(tag);                                                                         \
		STIR(tag);                                                                         \
	}

LEAF(first_target, 1)
LEAF(second_target, 2)
LEAF(second_only, 3)

static void (*volatile targets[])(void) = { first_target, second_target };

KEEP void shared(int job)
{
	STIR(4);
	if (job) {
		STIR(5); /* second way */
		second_only();
	} else {
		STIR(6); /* first way */
	}
	targets[job]();
	STIR(7);
}

int main(int argc, char **argv)
{
	for (volatile int round = 0; argc > 1 && round < 200; round++)
		shared(*argv[1] == '1');
	return 0;
}
