#pragma once

#include <stdbool.h>
#include <sys/epoll.h>

/* Makes epoll_fd readable whenever fd is. False, with errno set, on failure. */
static inline bool epoll_add_reader(int epoll_fd, int fd)
{
	return !epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}
