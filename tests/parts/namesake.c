/* Compiled several times under other names, each with a CALLER of its own. Never run. */
extern volatile long sink;

#define HOT(n)                                                                                     \
	for (int i = 0; i < (n); i++)                                                              \
	sink = sink * 3 + (7000 + __LINE__)

#ifndef LINKAGE
#define LINKAGE static
#endif

LINKAGE __attribute__((noinline)) void step(int n)
{
	HOT(n); /* standalone */
}

static void inner(int n)
{
	sink = sink * 5 + sink * 7 + sink * 11 + sink * 13 + sink * 17 + sink * 19 + sink * 23;
	HOT(n); /* inlined */
}

void CALLER(int n)
{
	static void (*volatile pointer)(int) = step;

	pointer(n);
	inner(n);
}
