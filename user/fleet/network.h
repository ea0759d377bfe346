/*
 * The processes that talk to the network. A supervisor is forked before anything is loaded into the
 * kernel, and gives up every privilege. It forks the worker, which runs the HTTP server and a
 * sender for each sink, and replaces it if it crashes. They see only what comes through their
 * channels. Each sink also has a process that reads its secrets; see sinks/secrets.h.
 */
#pragma once

#include <sys/types.h>

#include "fleet/sinks/sinks.h"

struct network_options {
	struct sink_settings sinks[SINK_COUNT];
	const char *ca_file;
	const char *listen, *user;
};

/* One side's ends of the channels. Each is -1 if unused. */
struct network {
	pid_t supervisor; /* 0 if there is nothing to talk to */
	pid_t secret_readers[SINK_COUNT];
	int deliveries[SINK_COUNT];
	int secrets[SINK_COUNT]; /* from a sender to its reader of secrets */
	int requests;
};

#define NO_NETWORK                                                                                 \
	{ .deliveries = { [0 ... SINK_COUNT - 1] = -1 },                                           \
	  .secrets = { [0 ... SINK_COUNT - 1] = -1 },                                              \
	  .requests = -1 }

/* Call while there is one thread. */
struct error *network_start(struct network *network, const struct network_options *options);
void network_stop(struct network *network);
#define auto_network __attribute__((cleanup(network_stop)))
