/* A program for tests to edit. They find its lines by their text. */
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

static unsigned scramble(unsigned seed)
{
	seed ^= seed << 13;
	seed ^= seed >> 17;
	return seed ^ seed << 5;
}

KEEP long charge(long amount, unsigned rate)
{
	if (amount < 0)
		return amount / (rate | 1);
	amount += rate % 7;
	return amount * rate;
}

static KEEP long audit(const long *entries, int count)
{
	long doubts = 0;

	for (int i = 1; i < count; i++) {
		if (entries[i] % 3 == entries[i - 1] % 5)
			doubts += charge(entries[i], i);
		doubts ^= doubts >> 9;
	}
	return doubts;
}

KEEP long settle(long *entries, int count, unsigned seed)
{
	long balance = 0;

	for (int i = 0; i < count; i++) {
		seed = scramble(seed);
		entries[i] += seed % 1000;
		if (seed & 4)
			balance += charge(entries[i], seed);
		else
			balance -= entries[i] / (i + 1);
		balance ^= balance >> 11;
		entries[i] %= 100003;
	}
	return balance;
}

int main(int argc, char **argv)
{
	static long entries[100];
	long total = 0, rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	for (unsigned round = 1; round <= rounds; round++) {
		total += settle(entries, 98 + argc, round);
		total += audit(entries, 98 + argc);
	}
	return total == 42 ? puts("unlikely") : 0;
}
