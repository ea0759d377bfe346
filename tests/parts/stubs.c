/*
 * Needs no C library. Each calls_NAME calls NAME through a stub. With FAR, that is a function in a
 * section of its own, which the linker is told to put out of reach.
 */
#define CALLS(name)                                                                                \
	int calls_##name(void)                                                                     \
	{                                                                                          \
		return name() + 1;                                                                 \
	}

#ifdef FAR
__attribute__((section(".far"), noinline)) int distant(void)
{
	return *(volatile int *)16;
}
CALLS(distant)
#else
static int chosen(void)
{
	return 1;
}

__attribute__((used)) static void *choose(void)
{
	void *volatile choice = chosen; /* or the compiler would call it directly */

	return choice;
}

__attribute__((visibility("hidden"), ifunc("choose"))) int indirect(void);
CALLS(indirect)
#endif

#ifdef IMPORTS
int first(void), second(void), addressed(void);
CALLS(first)
CALLS(second)
CALLS(addressed)

/* That gives it a slot outside .got.plt, and with some linkers a stub in .plt.got. */
void *address(void)
{
	return addressed;
}
#endif

void _start(void) /* NOLINT */
{
}
