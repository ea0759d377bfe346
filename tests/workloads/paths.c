/*
 * paths MS: spends MS of CPU spread over 16,384 call paths, then as much again on one hot path.
 * A path is `walk`, 14 frames each of which is `left` or `right`, and `leaf`.
 */
#define END_OF_PATH leaf

#include "paths.h"

#define HOT_PATH 0x2aaa

KEEP void leaf(void)
{
	volatile int frame = 0; /* makes gcc set up a frame pointer in this leaf */

	BURN(20000 + frame);
}

KEEP void walk(unsigned path)
{
	FOLLOW_PATH(path, 0);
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
