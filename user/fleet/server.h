/* The agent's HTTP routes. It runs without privileges, and asks the agent for each answer. */
#pragma once

#include "base/error.h"

struct server;

/* address is PORT, for loopback; or HOST:PORT, [IPV6]:PORT, or :PORT for every interface. */
struct error *server_bind(const char *address, int *socket);
struct error *server_new(int socket, int requests, struct server **out);
/* It then runs on threads of its own. */
struct error *server_start(struct server *server);
