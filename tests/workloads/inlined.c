/* inlined MS: hot loops with nested inlining, several blocks on a line, and unrolling. */
#include <stdio.h>

#include "workload.h"

#define COUNT 600

static int values[COUNT];

static unsigned scramble(unsigned seed)
{
	seed ^= seed << 13;
	seed ^= seed >> 17;
	return seed ^ seed << 5;
}

static void swap(int *a, int *b)
{
	int kept = *a;

	*a = *b;
	*b = kept;
}

static int order_pair(int *pair)
{
	if (pair[0] <= pair[1])
		return 0;
	swap(&pair[0], &pair[1]);
	return 1;
}

KEEP long bubble_sort(int *items, int count)
{
	long swaps = 0;

	for (int end = count - 1; end > 0; end--)
		for (int i = 0; i < end; i++)
			swaps += order_pair(&items[i]);
	return swaps;
}

KEEP unsigned fill(int *items, int count, unsigned seed)
{
	for (int round = 0; round < 100; round++)
		for (int i = 0; i < count; i++)
			items[i] = (int)(seed = scramble(seed));
	return seed;
}

KEEP long checksum(const int *items, int count)
{
	long sum = 0;

	for (int round = 0; round < 300; round++)
		for (int i = 0; i < count; i++)
			sum += items[i] ^ round;
	return sum;
}

int main(int argc, char **argv)
{
	long ms = number_argument(argc, argv, 1, 1000), total = 0;

	for (unsigned seed = 1; cpu_ms() < ms;) {
		seed = fill(values, COUNT, seed);
		total += bubble_sort(values, COUNT) + checksum(values, COUNT);
	}
	return total == 42 ? puts("unlikely") : 0;
}
