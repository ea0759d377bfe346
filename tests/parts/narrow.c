/* Spins until it is killed. It is built for 32 bits, with no C library. */
static volatile unsigned sink;

__attribute__((noinline)) void narrow_loop(void)
{
	for (unsigned i = 0; i < 1000000; i++)
		sink += i;
}

void _start(void)
{
	for (;;)
		narrow_loop();
}
