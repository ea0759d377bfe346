/* Code that linkers discard or fold, and that gcc splits. */
#include "../workloads/workload.h"

static volatile long sink;

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART KEEP
#endif

APART void unused(void)
{
	__asm__ volatile(".fill 65536, 1, 0x90");
}

APART void twin_a(long rounds)
{
	BURN(rounds);
}

APART void twin_b(long rounds)
{
	BURN(rounds);
}

__attribute__((cold)) APART void rarely(void)
{
	sink++;
}

APART void splits(long rounds)
{
	if (rounds > 0) {
		rarely();
		BURN(rounds);
		rarely();
	}
	sink++;
}

int main(int argc, char **argv)
{
	for (long ms = number_argument(argc, argv, 1, 1000); cpu_ms() < ms;) {
		twin_a(100000 + ms);
		twin_b(100000 + ms);
		splits(200000 + ms);
	}
	return 0;
}
