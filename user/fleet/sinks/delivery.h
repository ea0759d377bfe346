/*
 * The messages between the agent's courier for a sink and that sink's unprivileged sender.
 *
 * A window is sent as one or more requests, its parts, which are numbered from 0 and come in the
 * same order each time. A part belongs to a series: all that the back end would throttle with it.
 */
#pragma once

#include <stdint.h>

#define MAX_WINDOW_NAME 128
/* Of one window's parts, and of a sink's series. */
#define MAX_DEFERRED 256
#define MAX_REASON 400

/* Comes with the window's file. */
struct delivery {
	uint64_t serial;     /* counts from 1; its receipts repeat it */
	uint64_t parts_done; /* those below this have had their turn, and are skipped */
	uint64_t deferred_count, deferred[MAX_DEFERRED]; /* but for these, which are still owed */
	uint64_t paused_count, paused[MAX_DEFERRED];     /* series that must not be sent now */
	char name[MAX_WINDOW_NAME];
};

enum outcome {
	/* Of the whole delivery, in its last receipt: */
	OUTCOME_DONE,   /* every part has had its turn */
	OUTCOME_FAILED, /* the back end takes nothing now; worth another try */
	/* Of one part: */
	OUTCOME_ACCEPTED,
	OUTCOME_REJECTED,  /* for good */
	OUTCOME_THROTTLED, /* refused for now, while other series may pass */
	OUTCOME_SKIPPED,   /* not sent, since its series is paused */
};

/* The supervisor cannot know which delivery a crashed sender had, so its receipt fits any. */
#define ANY_DELIVERY 0

struct receipt {
	uint64_t serial, outcome;
	uint64_t part, series;
	uint64_t samples;        /* of the part, unless it was accepted */
	uint64_t retry_after_ns; /* the pause that the back end asked for, or 0 */
	char error[MAX_REASON];
};
