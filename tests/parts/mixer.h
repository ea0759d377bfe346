/* Inline code that two translation units share. */
#pragma once

static inline __attribute__((always_inline)) unsigned long mix_step(unsigned long state)
{
	state = state * 6364136223846793005UL + 1;
	__asm__ volatile("" : "+r"(state));
	return state ^ state >> 7;
}

unsigned long mix_here(long rounds);
unsigned long mix_there(long rounds);
unsigned long small_there(unsigned long state);
