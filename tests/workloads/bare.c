/*
 * Runs each kind of frame that assembly makes, once. The routines have neither call frame
 * information nor symbols. Their caller keeps a frame pointer, so that following it would skip a
 * frame.
 */
#include <alloca.h>

#include "steppable.h"
#include "workload.h"

#ifdef __aarch64__
#include "bare_arm64.h"
#else
#include "bare_x86.h"
#endif

#define RUN(name)                                                                                  \
	do {                                                                                       \
		__attribute__((visibility("hidden"))) void name(void (*)(void),                    \
		                                                long) __asm__(".L" #name);         \
		name(leaf, 2);                                                                     \
	} while (0)

static volatile long sink;

KEEP void leaf(void)
{
	sink++;
}

int main(void)
{
	volatile char *varying = alloca(sink + 1);

	*varying = 0;
	RUN(pushes);
	RUN(saves_below);
	RUN(realigns);
	RUN(stores_sp);
	RUN(probes);
	RUN(switches);
	RUN(computes_jump);
	RUN(moves_return);
	RUN(may_not_return);
	RUN(follows_no_return);
	RUN(has_helper);
	RUN(uncertain);
	return *varying;
}
