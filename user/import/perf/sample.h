/* The fields of a sample, whose layout depends on its event. */
#pragma once

#include "import/perf/format.h"

struct perf_sample {
	uint16_t mode; /* PERF_RECORD_MISC_USER and the like */
	uint32_t pid, tid;
	uint64_t ip, time, period, cgroup;
	struct cursor
		counters;    /* of a group that is read at each sample; see sample_next_counter */
	struct cursor chain; /* 64-bit addresses and PERF_CONTEXT_* marks, innermost first */
	struct cursor branches; /* each a struct perf_branch_entry, newest first */
	size_t unread;          /* the size of the fields that follow those */
};

struct counter_reading {
	uint64_t id, value;
};

/* False if the record is too short for its fields. */
bool sample_parse(const struct perf_event_attr *attr, struct record record,
                  struct perf_sample *out);
/* Takes the next reading off sample->counters. False at their end. */
bool sample_next_counter(const struct perf_event_attr *attr, struct perf_sample *sample,
                         struct counter_reading *out);
/* Cuts off the registers and the copied stack, which are most of a sample that has them. */
void sample_trim(const struct perf_event_attr *attr, struct record *record);
/* The time of any of the kernel's records; 0 if it has none. */
uint64_t record_time(const struct perf_event_attr *attr, struct record record);

enum branch_use {
	BRANCHES_NONE,
	BRANCHES_ALL,        /* every taken branch, so the code between two of them ran in a row */
	BRANCHES_CALL_STACK, /* the calls that have not returned */
	BRANCHES_FILTERED,   /* some kinds only, which says nothing of the code between them */
};

enum branch_use branch_use_of(const struct perf_event_attr *attr);

struct branch_entry {
	uint64_t from, to, flags;
};

static inline struct branch_entry take_branch(struct cursor *branches)
{
	struct branch_entry entry = { .from = take_u64(branches) };

	entry.to = take_u64(branches);
	entry.flags = take_u64(branches);
	return entry;
}
