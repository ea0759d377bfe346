/*
 * paths MS: spends MS of CPU spread over 16,384 call paths, then as much again on one hot path.
 * A path is `walk`, 14 frames each of which is `left` or `right`, and `leaf`.
 */
#include "workload.h"

#define DEPTH 14
#define HOT_PATH 0x2aaa

void left(unsigned path, int depth);
void right(unsigned path, int depth);

KEEP void leaf(void)
{
	volatile int frame = 0; /* makes gcc set up a frame pointer in this leaf */

	BURN(20000 + frame);
}

#define DESCEND(path, depth)                                                                       \
	do {                                                                                       \
		if ((depth) == DEPTH)                                                              \
			leaf();                                                                    \
		else                                                                               \
			((path) >> (depth) & 1 ? right : left)(path, (depth) + 1);                 \
		NO_TAIL_CALL();                                                                    \
	} while (0)

KEEP void left(unsigned path, int depth)
{
	DESCEND(path, depth);
}

KEEP void right(unsigned path, int depth)
{
	DESCEND(path, depth);
}

KEEP void walk(unsigned path)
{
	DESCEND(path, 0);
}

int main(int argc, char **argv)
{
	long ms = number_argument(argc, argv, 1, 1000);

	for (unsigned path = 0; cpu_ms() < ms;)
		for (int i = 0; i < 32; i++)
			walk(path += 7919);
	while (cpu_ms() < 2 * ms)
		for (int i = 0; i < 32; i++)
			walk(HOT_PATH);
	return 0;
}
