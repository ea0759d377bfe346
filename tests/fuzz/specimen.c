/* A library of a few kilobytes with something for each parser: the stuff of the seeds. */
extern int elsewhere(int value);

static inline __attribute__((always_inline)) int inner(int value)
{
	return value & 1 ? elsewhere(value) : value / 2;
}

static inline __attribute__((always_inline)) int outer(int value)
{
	for (int i = 0; i < value; i++)
		value -= inner(value + i);
	return value;
}

static __attribute__((noinline)) int choose(int value)
{
	switch (value) {
	case 0:
		return elsewhere(7) + 1;
	case 1:
		return outer(elsewhere(value));
	case 2:
		return elsewhere(3) * 5;
	case 3:
		return elsewhere(9) / value;
	default:
		return 0;
	}
}

int visit(int (*step)(int), int count) __asm__("_ZN8specimen5visitIiEET_PFS1_S1_ES1_");

int visit(int (*step)(int), int count)
{
	volatile char *room = __builtin_alloca(count);

	while (count--)
		room[count] = (char)(step(count) + choose(count));
	return room[0];
}
