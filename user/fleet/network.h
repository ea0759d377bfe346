/*
 * The process that talks to the network. It is forked before anything is loaded into the kernel,
 * gives up every privilege, and sees only what comes through its channels. If it crashes, it is
 * replaced.
 */
#pragma once

#include "fleet/backends.h"

struct network {
	pid_t keeper;                 /* 0 if there is nothing to talk to */
	int deliveries[DESTINATIONS]; /* each -1 if unused */
	int questions;
};

/* Call while there is one thread. */
struct error *network_start(struct network *network, const struct backends *backends);
void network_stop(struct network *network);
#define auto_network __attribute__((cleanup(network_stop)))
#define NO_NETWORK { 0, { -1, -1 }, -1 }
