/* Code that needs no relocation, for the `map` order of workloads/faults.c. Define OUTER and INNER.
 */
#ifndef OUTER
#define OUTER outer
#define INNER inner
#endif

static __attribute__((noinline)) void INNER(const volatile char *page)
{
	volatile char room[200];

	room[0] = *page;
}

void OUTER(long rounds, const volatile char *page)
{
	INNER(page);
	__asm__ volatile(""); /* so that it is no tail call */
}
