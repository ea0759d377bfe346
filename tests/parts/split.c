/*
 * A function for compilers to split. Compile this twice, once with -DFIRST, to get two static
 * functions of one name. The first is called once and the second three times, each for 32 turns.
 */
#include "bare.h"

#define TURNS 32

static volatile unsigned sink, divisor = 7, turns = TURNS;

static KEEP __attribute__((cold)) void rare(void)
{
	STIR(9);
}

static KEEP void work(void)
{
	STIR(11);
	STIR(12);
#pragma GCC unroll 1
	for (unsigned i = 0; i < turns; i++) {
		STIR(1); /* every turn */
		switch (i % 8) {
		case 0:
			rare();
			STIR(2); /* cold case */
			break;
		case 1:
			sink = i / divisor; /* short case */
			break;
		case 2:
			STIR(3);
			__attribute__((fallthrough));
		case 3:
			STIR(4); /* two cases */
			break;
		case 4:
			STIR(5);
			__atomic_fetch_add(&sink, 1, __ATOMIC_RELAXED);
			__attribute__((fallthrough));
		case 5:
			STIR(6);
			rare();
			__attribute__((fallthrough));
		case 6:
			STIR(7); /* three cases */
			break;
		default:
			break;
		}
		STIR(8);
	}
}

void second(void);

#ifdef FIRST
void _start(void)
{
	work();
	for (int i = 0; i < 3; i++)
		second();
	EXIT();
}
#else
void second(void)
{
	work();
	STIR(10);
}
#endif
