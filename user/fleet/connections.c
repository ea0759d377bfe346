#include "fleet/connections.h"

#include <sys/socket.h>

#include "base/vec.h"
#include "os/lock.h"
#include "os/timer.h"

struct connection {
	int socket;
	uint64_t deadline;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_changed = PTHREAD_COND_INITIALIZER;
static VEC(struct connection) connections;

static void forget(int socket)
{
	for (size_t i = connections.len; i-- > 0;)
		if (connections.at[i].socket == socket)
			connections.at[i] = connections.at[--connections.len];
}

static struct connection most_urgent(void)
{
	struct connection first = { .socket = -1, .deadline = NEVER };

	vec_each (connection, &connections)
		first = connection->deadline < first.deadline ? *connection : first;
	return first;
}

/* The server's thread for it then finds it ended, and closes it. */
static void cut_off(int socket)
{
	shutdown(socket, SHUT_RDWR);
	forget(socket);
}

static void *enforce_deadlines(void *unused)
{
	LOCK_SCOPE(&mutex);
	for (;;) {
		struct connection first = most_urgent();
		struct timespec until = timespec_of(first.deadline);

		if (first.deadline <= clock_ns(CLOCK_MONOTONIC))
			cut_off(first.socket);
		else
			pthread_cond_clockwait(&has_changed, &mutex, CLOCK_MONOTONIC, &until);
	}
	return NULL;
}

bool connections_start(void)
{
	pthread_t thread;

	return !pthread_create(&thread, NULL, enforce_deadlines, NULL);
}

void connections_set_deadline(int socket, uint64_t deadline)
{
	LOCK_SCOPE(&mutex);
	forget(socket);
	if (connections.len >= MAX_CONNECTIONS && most_urgent().socket >= 0)
		cut_off(most_urgent().socket);
	vec_push(&connections, { .socket = socket, .deadline = deadline });
	pthread_cond_signal(&has_changed);
}

void connections_remove(int socket)
{
	LOCK_SCOPE(&mutex);
	forget(socket);
}
