#include "os/notifier.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>

#include "os/clock.h"
#include "os/epoll.h"

/* With several pings in each of the watchdog's periods, one that comes late does no harm. */
#define PINGS_PER_PERIOD 4
#define NS_PER_US 1000

/* Removes the variable. 0 if it was not there, or was no number. */
static uint64_t take_number(const char *variable)
{
	const char *text = getenv(variable);
	uint64_t number = 0;

	if (text && failed(parse_count(text, 1, UINT64_MAX / NS_PER_US, &number)))
		number = 0;
	unsetenv(variable);
	return number;
}

struct error *notifier_open(struct notifier *notifier, int epoll_fd)
{
	uint64_t period_us = take_number("WATCHDOG_USEC"), watched = take_number("WATCHDOG_PID");
	const char *address = getenv("NOTIFY_SOCKET");

	*notifier = (struct notifier){ .address = address && *address ? must_strdup(address) : NULL,
		                       .watchdog = -1 };
	unsetenv("NOTIFY_SOCKET");
	if (!notifier->address || !period_us || (watched && watched != (uint64_t)getpid()))
		return NULL;

	struct timespec interval = timespec_of(period_us * NS_PER_US / PINGS_PER_PERIOD);
	struct itimerspec pings = { .it_interval = interval, .it_value = interval };

	notifier->watchdog = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (notifier->watchdog < 0 || timerfd_settime(notifier->watchdog, 0, &pings, NULL) ||
	    !epoll_add_reader(epoll_fd, notifier->watchdog))
		return error_os(errno, "set a timer for systemd's watchdog");
	return NULL;
}

void notifier_close(struct notifier *notifier)
{
	free(notifier->address);
	cleanup_close(&notifier->watchdog);
}

/* name is a path, or after an @ a name in the abstract namespace. Returns an errno, or 0. */
static int send_datagram(const char *name, const char *text)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t size = strnlen(name, sizeof(address.sun_path));
	/* systemd's queue is short, and can be full for a moment while the machine boots. */
	struct timeval patience = { .tv_sec = 1 };

	memcpy(address.sun_path, name, size);
	if (*name == '@')
		address.sun_path[0] = '\0';

	auto_close int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    sendto(fd, text, strlen(text), MSG_NOSIGNAL, (struct sockaddr *)&address,
	           offsetof(struct sockaddr_un, sun_path) + size) < 0)
		return errno;
	return 0;
}

void notifier_send(const struct notifier *notifier, const char *state, struct notes *notes)
{
	int code = notifier->address ? send_datagram(notifier->address, state) : 0;

	if (code)
		notes_add(notes, "cannot send %s to systemd at NOTIFY_SOCKET=%s: %s", state,
		          notifier->address, strerror(code));
}

void notifier_feed_watchdog(const struct notifier *notifier, struct notes *notes)
{
	uint64_t periods;

	if (notifier->watchdog >= 0 && read(notifier->watchdog, &periods, sizeof(periods)) > 0)
		notifier_send(notifier, "WATCHDOG=1", notes);
}
