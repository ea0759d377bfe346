/* Takes the place of os/clock.c. Time passes only when the test says so. */
#pragma once

#include "os/clock.h"

/* 2026-03-01 12:00:00 UTC */
#define FAKE_EPOCH_NS (UINT64_C(1772366400) * NS_PER_S)
#define FAKE_UPTIME_NS (UINT64_C(1000) * NS_PER_S)

static struct {
	uint64_t monotonic, wall;
} fake_clock;

uint64_t clock_ns(clockid_t clock)
{
	return clock == CLOCK_REALTIME ? fake_clock.wall : fake_clock.monotonic;
}

static inline void fake_clock_reset(void)
{
	fake_clock.monotonic = FAKE_UPTIME_NS;
	fake_clock.wall = FAKE_EPOCH_NS;
}

static inline void fake_clock_advance(uint64_t ns)
{
	fake_clock.monotonic += ns;
	fake_clock.wall += ns;
}
