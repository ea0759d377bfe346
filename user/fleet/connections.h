/*
 * The HTTP server's open connections, each with a deadline. A client that is too slow loses its
 * connection, and so does the one nearest its deadline when places run out.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_CONNECTIONS 32U

/* Starts the thread that enforces the deadlines. */
bool connections_start(void);
/* Sets the deadline of a socket, which may be new. NEVER is for one that is waiting for us. */
void connections_set_deadline(int socket, uint64_t deadline);
/* Call it before the socket is closed. */
void connections_remove(int socket);
