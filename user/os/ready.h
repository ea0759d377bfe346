/* Asks about one descriptor. */
#pragma once

#include <poll.h>
#include <stdbool.h>

/* Also true at its end or after an error, and false if fd is -1. A timeout of -1 is none. */
static inline bool fd_is_ready(int fd, short events, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = events }, 1, timeout_ms) > 0;
}
