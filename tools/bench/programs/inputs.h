/* Made-up input for the benchmark's programs, which are all run as PROGRAM SEED ROUNDS. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

static unsigned long long random_state;

static inline unsigned below(unsigned limit)
{
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (unsigned)(random_state >> 33) % limit;
}

/* Gives ROUNDS. */
static inline long read_arguments(int argc, char **argv)
{
	if (argc != 3)
		exit(2);
	random_state = strtoull(argv[1], NULL, 10);
	return strtol(argv[2], NULL, 10);
}
