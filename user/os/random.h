/* Numbers that another program cannot foresee. */
#pragma once

#include <sys/random.h>

#include "os/clock.h"

/* Early in a boot, the kernel may have none yet. */
static inline uint64_t random_word(void)
{
	uint64_t word;

	return getrandom(&word, sizeof(word), GRND_NONBLOCK) < 0 ? clock_ns(CLOCK_MONOTONIC) : word;
}
