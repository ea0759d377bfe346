#include "fleet/stop_guard.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "os/ready.h"

/* Less than the 30 s that Kubernetes allows, and far more than a stop needs. */
#define GRACE_SECONDS 20

static struct pollfd signals = { .events = POLLIN }, armed = { .events = POLLIN };

void stop_guard_arm(void)
{
	eventfd_write(armed.fd, 1);
}

static void *guard(void *unused)
{
	struct pollfd fds[] = { signals, armed };

	while (poll(fds, ARRAY_LEN(fds), -1) <= 0)
		;
	stop_guard_arm();
	sleep(GRACE_SECONDS);
	if (fd_is_ready(STDERR_FILENO, POLLOUT, 0))
		dprintf(STDERR_FILENO,
		        "tallyprof: gave up stopping after %d s, so the last window may be lost; "
		        "keep --dir on a local disk\n",
		        GRACE_SECONDS);
	_exit(1);
}

struct error *stop_guard_start(int *stopping)
{
	sigset_t stops;
	pthread_t thread;

	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGINT);
	signals.fd = signalfd(-1, &stops, SFD_CLOEXEC);
	armed.fd = *stopping = eventfd(0, EFD_CLOEXEC);
	if (signals.fd < 0 || armed.fd < 0)
		return error_os(errno, "watch for SIGTERM");

	int code = pthread_create(&thread, NULL, guard, NULL);

	if (code)
		return error_os(code, "start a thread");
	pthread_detach(thread);
	return NULL;
}
