/* The messages between the agent's courier for a sink and that sink's unprivileged sender. */
#pragma once

#include "fleet/sinks/settings.h"

#define MAX_WINDOW_NAME 128

/* Comes with the window's file. */
struct delivery {
	uint64_t serial;     /* counts from 1; its receipts repeat it */
	uint64_t parts_done; /* requests to skip, since an earlier try got them through */
	char name[MAX_WINDOW_NAME];
	struct credentials credentials;
};

enum outcome {
	OUTCOME_DONE,
	OUTCOME_PART_DONE, /* another receipt follows */
	OUTCOME_FAILED,    /* worth another try */
};

/* The supervisor cannot know which delivery a crashed sender had, so its receipt fits any. */
#define ANY_DELIVERY 0

struct receipt {
	uint64_t serial;
	uint64_t outcome, parts_done;
	uint64_t rejected, rejected_samples; /* refused by the back end, and never sent again */
	char error[400];
};
