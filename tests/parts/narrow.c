/* Takes 100 page faults in touch_pages, and exits. It is built for 32 bits, with no C library. */
#define PAGES 100

/* Together they are too small to become a huge page. */
static volatile char pages[PAGES][4096] __attribute__((aligned(4096)));

__attribute__((noinline)) void touch_pages(void)
{
	for (unsigned i = 0; i < PAGES; i++)
		pages[i][0] = 1;
}

void _start(void)
{
	touch_pages();
#ifdef __arm__
	__asm__ volatile("movs r0, #0; movs r7, #1; svc #0");
#else
	__asm__ volatile("int $0x80" ::"a"(1), "b"(0));
#endif
}
