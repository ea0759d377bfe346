/* Which samples to keep, and how much to keep of each. A zeroed filter keeps all. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

enum dimension {
	DROP_PID = 1,
	DROP_THREAD = 2,
	DROP_LOAD = 4,
	DROP_CGROUP = 8,
	DROP_TIMELINE = 16,
};

/* Of a list, any member may match; of the labels, any one for each key. */
struct filter {
	pid_list pids;
	text_list comms; /* patterns for a thread's name or its program's */
	text_list cgroups;
	text_list labels;
	text_list build_ids;         /* prefixes; for any frame of the stack */
	uint64_t since_ns, until_ns; /* whole captures; 0 for no limit */
	uint32_t min_load, max_load; /* 0 for no limit */
	bool skip_init;
	bool event_only; /* leave out the samples of every other type */

	unsigned drop;         /* enum dimension */
	text_list drop_labels; /* keys */
	uint64_t max_depth;    /* 0 for no limit */
};

void filter_free(struct filter *filter);
bool filter_keeps_time(const struct filter *filter, const struct recording *recording);
bool filter_keeps_pid(const struct filter *filter, uint32_t pid);
bool filter_keeps_context(const struct filter *filter, const struct profile *profile,
                          const struct context *context);
bool filter_keeps_load(const struct filter *filter, uint32_t running);
bool filter_wants_binary(const struct filter *filter, const struct profile *profile,
                         uint32_t binary);
/* Appends the options that choose among one capture's samples. Nothing if all are kept. */
void filter_describe(const struct filter *filter, struct buffer *out);
