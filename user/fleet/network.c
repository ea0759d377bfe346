#include "fleet/network.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/units.h"
#include "fleet/sending.h"
#include "fleet/server.h"
#include "os/input.h"

#define START_MS 60000

struct sender {
	const struct backends *backends;
	struct http_client *client;
	enum destination destination;
	int channel;
};

struct worker {
	struct sender senders[DESTINATIONS];
	struct buffer authorities;
	struct server *server;
};

static struct error *become_user(const char *name)
{
#ifdef STATIC_BUILD
	const struct passwd *user = NULL;
#else
	const struct passwd *user = getpwnam(name ? name : "nobody");
#endif
	uint64_t uid = user ? user->pw_uid : 65534;

	if (name && !user && failed(parse_count(name, 0, UINT32_MAX - 1, &uid)))
		return error_new("--user: there is no user '%s'", name);

	gid_t gid = user ? user->pw_gid : uid;
	if (!uid)
		return error_new("--user must not be root");
	if (setgroups(0, NULL) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
		return error_advise(error_os(errno, "give up root for the network"),
		                    "root needs CAP_SETUID and CAP_SETGID for that");
	return NULL;
}

static struct error *give_up_privileges(const char *user)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[2] = { 0 };

	if (!geteuid())
		TRY(become_user(user));
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_DUMPABLE, 0) || chdir("/"))
		return error_os(errno, "give up privileges for the network");
	return NULL;
}

static struct error *prepare(struct worker *worker, const struct backends *backends,
                             const struct network *ends)
{
	int socket = -1;

	if (backends->ca_file)
		TRY(read_file(backends->ca_file, 4 * MIB, &worker->authorities));
	if (backends->ca_file && !worker->authorities.len)
		return error_new("--ca-file: %s is empty; it takes certificates in PEM",
		                 backends->ca_file);
	for (enum destination destination = 0; destination < DESTINATIONS; destination++) {
		worker->senders[destination] = (struct sender){ backends, NULL, destination,
			                                        ends->deliveries[destination] };
		if (backends_have(backends, destination))
			TRY(http_client_new(&worker->authorities,
			                    &worker->senders[destination].client));
	}
	if (backends->listen) {
		TRY(server_bind(backends->listen, &socket));
		TRY(server_new(socket, ends->questions, &worker->server));
	}
	return give_up_privileges(backends->user);
}

static void *run_sender(void *argument)
{
	const struct sender *sender = argument;

	sending_serve(sender->backends, sender->client, sender->destination, sender->channel);
	return NULL;
}

static _Noreturn void work(struct worker *worker)
{
	pthread_t thread;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) ||
	    (worker->server && failed(server_start(worker->server))))
		_exit(1);
	for (struct sender *sender = worker->senders; sender < worker->senders + DESTINATIONS;
	     sender++)
		if (sender->client && pthread_create(&thread, NULL, run_sender, sender))
			_exit(1);
	for (;;)
		pause();
}

/* Whatever was being delivered has failed, and so has one that is still waiting. */
static void report_crash(int channel)
{
	struct receipt receipt = { .outcome = OUTCOME_FAILED, .trouble = "the sender crashed" };
	struct delivery unread;

	channel_receive(channel, &unread, sizeof(unread), NULL);
	channel_send(channel, &receipt, sizeof(receipt), -1);
}

/* Tells the agent how the start went, and then keeps a worker running for as long as the agent
 * lives. */
static _Noreturn void keep(const struct backends *backends, const struct network *ends)
{
	struct worker worker = { 0 };
	struct receipt start = { 0 };
	pid_t agent = getppid();
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_NAME, "tallyprof-net");

	struct error *err = prepare(&worker, backends, ends);

	if (err)
		snprintf(start.trouble, sizeof(start.trouble), "%s", err->message);
	start.rejected = err && err->usage;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != agent ||
	    !channel_send(ends->questions, &start, sizeof(start), -1) || err)
		_exit(1);
	for (;; sleep(1)) {
		pid_t child = fork();

		if (!child)
			work(&worker);
		if (child > 0)
			waitpid(child, NULL, 0);
		for (enum destination destination = 0; destination < DESTINATIONS; destination++)
			report_crash(ends->deliveries[destination]);
	}
}

static bool open_pair(int *ours, int *theirs)
{
	int ends[2];

	if (!channel_open(ends))
		return false;
	*ours = ends[0];
	*theirs = ends[1];
	return true;
}

struct error *network_start(struct network *network, const struct backends *backends)
{
	auto_network struct network theirs = NO_NETWORK;
	struct receipt start;

	if (!backends->push_url && !backends->upload_url && !backends->listen)
		return NULL;
	for (enum destination destination = 0; destination < DESTINATIONS; destination++)
		if (backends_have(backends, destination) &&
		    !open_pair(&network->deliveries[destination], &theirs.deliveries[destination]))
			return error_os(errno, "make a socket pair");

	pid_t keeper = open_pair(&network->questions, &theirs.questions) ? fork() : -1;

	if (keeper < 0)
		return error_os(errno, "start the process for the network");
	if (!keeper) {
		network_stop(network);
		keep(backends, &theirs);
	}
	network->keeper = keeper;
	network_stop(&theirs);
	if (!channel_wait(network->questions, START_MS) ||
	    !channel_receive(network->questions, &start, sizeof(start), NULL))
		return error_new("the process for the network did not start");
	return !*start.trouble ? NULL
	                       : (start.rejected ? error_usage : error_new)(
					 "%.*s", (int)sizeof(start.trouble), start.trouble);
}

void network_stop(struct network *network)
{
	if (network->keeper && !kill(network->keeper, SIGKILL))
		waitpid(network->keeper, NULL, 0);
	for (enum destination destination = 0; destination < DESTINATIONS; destination++)
		cleanup_close(&network->deliveries[destination]);
	cleanup_close(&network->questions);
	*network = (struct network)NO_NETWORK;
}
