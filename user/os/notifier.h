/*
 * Tells systemd the state of a service of Type=notify, and feeds its watchdog: the protocol of
 * sd_notify(3). Under any other parent, these functions do nothing.
 */
#pragma once

#include "base/error.h"
#include "base/notes.h"

struct notifier {
	char *address; /* of systemd's socket, or NULL */
	int watchdog;  /* a timerfd, or -1 */
};

/*
 * Takes systemd's variables out of the environment, so call it before any thread or child starts.
 * Whenever notifier_feed_watchdog is due, epoll_fd becomes readable.
 */
struct error *notifier_open(struct notifier *notifier, int epoll_fd);
void notifier_close(struct notifier *notifier);
#define auto_notifier __attribute__((cleanup(notifier_close)))

/* state is "READY=1", for example. A failure becomes a note. */
void notifier_send(const struct notifier *notifier, const char *state, struct notes *notes);
/* For each turn of the main loop. If the turns stop for WatchdogSec, systemd ends the service. */
void notifier_feed_watchdog(const struct notifier *notifier, struct notes *notes);
