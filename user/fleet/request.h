/* What the HTTP server, which has no privileges, asks the agent for. */
#pragma once

#include <stdint.h>

enum request_kind {
	REQUEST_PROFILE,
	REQUEST_METRICS,
	REQUEST_HEALTH,
};

/* A pull is a profile that is taken on request. */
#define MAX_PULLS 8
#define MAX_PULL_SECONDS 300

/*
 * Comes with a socket for channel_answer. An answer without a file is a refusal.
 * That to REQUEST_HEALTH is empty if all is well.
 */
struct request {
	uint32_t kind, seconds;
};
