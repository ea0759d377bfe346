/* The one place where the program reads a clock, so that a unit test can link in a fake one. */
#pragma once

#include <time.h>

#include "base/units.h"

uint64_t clock_ns(clockid_t clock);

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / NS_PER_S),
		                  .tv_nsec = (long)(ns % NS_PER_S) };
}
