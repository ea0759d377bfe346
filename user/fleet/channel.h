/* Messages between the agent and its unprivileged part. Each is a struct, and may bring a
 * descriptor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

enum destination {
	DESTINATION_PUSH,
	DESTINATION_UPLOAD,
	DESTINATIONS,
};

#define MAX_SECRET 8192

struct credentials {
	char user[MAX_SECRET], secret[MAX_SECRET], token[MAX_SECRET];
};

/* Comes with the window's file. */
struct delivery {
	uint64_t serial;
	uint64_t parts_done;
	char name[128];
	struct credentials credentials;
};

enum outcome {
	OUTCOME_DONE,
	OUTCOME_PART_DONE, /* another receipt follows */
	OUTCOME_FAILED,    /* for now */
};

struct receipt {
	uint64_t serial;
	uint64_t outcome, parts_done;
	uint64_t rejected, rejected_samples; /* for good */
	char trouble[400];
};

enum question_kind {
	QUESTION_PROFILE,
	QUESTION_METRICS,
	QUESTION_HEALTH,
};

#define MAX_PULLS 8
#define MAX_PULL_SECONDS 300

/* Comes with a socket for the answer: one byte, with a file unless the answer is no. */
struct question {
	uint32_t kind, seconds;
};

bool channel_open(int ends[2]);
/* Neither waits. fd is -1 for none. */
bool channel_send(int channel, const void *message, size_t size, int fd);
/* False unless a message of exactly that size was waiting. */
bool channel_receive(int channel, void *message, size_t size, int *fd);
/* False if the time is up or the other side has gone. A negative timeout is no limit. */
bool channel_wait(int channel, int timeout_ms);
/* Sends content, which is NULL for a no, and closes the socket. */
void channel_answer(int socket, const struct buffer *content);
