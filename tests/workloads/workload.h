/* What the test programs share. */
#pragma once

#include <stdlib.h>
#include <time.h>

/* Kept whole and under its own name, by gcc and by clang. */
#if defined(__clang__)
#define KEEP __attribute__((noinline, used))
#else
#define KEEP __attribute__((noipa))
#endif

/* Uses CPU in proportion to rounds, in the function that it stands in. */
#define BURN(rounds)                                                                               \
	do {                                                                                       \
		unsigned long state_ = 1;                                                          \
		for (long round_ = 0; round_ < (rounds); round_++) {                               \
			state_ = state_ * 6364136223846793005UL + 1;                               \
			__asm__ volatile("" : "+r"(state_));                                       \
		}                                                                                  \
	} while (0)

/* After a call, keeps it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("")

static inline long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline long clock_ms(clockid_t clock)
{
	return clock_ns(clock) / 1000000;
}

static inline long cpu_ms(void)
{
	return clock_ms(CLOCK_THREAD_CPUTIME_ID);
}

static inline long number_argument(int argc, char **argv, int index, long fallback)
{
	return index < argc ? strtol(argv[index], NULL, 10) : fallback;
}
