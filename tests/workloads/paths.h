/*
 * 16,384 call paths, each of 14 frames that are `left` or `right`. The bits of a number choose
 * among them. Define END_OF_PATH, the function that they all lead to, before including this.
 */
#pragma once

#include "workload.h"

#define PATH_DEPTH 14

void END_OF_PATH(void);
void left(long path, int depth);
void right(long path, int depth);

/* A macro, so that it adds no frame of its own. Start with a depth of 0. */
#define FOLLOW_PATH(path, depth)                                                                   \
	do {                                                                                       \
		if ((depth) == PATH_DEPTH)                                                         \
			END_OF_PATH();                                                             \
		else                                                                               \
			((path) >> (depth) & 1 ? right : left)(path, (depth) + 1);                 \
		NO_TAIL_CALL();                                                                    \
	} while (0)

KEEP void left(long path, int depth)
{
	FOLLOW_PATH(path, depth);
}

KEEP void right(long path, int depth)
{
	FOLLOW_PATH(path, depth);
}
