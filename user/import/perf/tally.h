/*
 * Counts samples by stack, and branches by their ends. Frames stay unnamed, as places in DSOs, and
 * all events are counted, since a file has its build IDs and its events' names at its end.
 */
#pragma once

#include "import/perf/call_tree.h"

/* Who was sampled, and by which event. The texts are strings of the header. */
struct sample_source {
	uint32_t event;
	uint32_t pid;
	uint32_t tid; /* only if the thread has no name; else 0 */
	uint32_t comm, program, cgroup;
};

struct tallied_stack {
	uint32_t source;
	uint32_t leaf;    /* a place */
	uint32_t callers; /* a node */
	uint32_t cut;     /* enum stack_cut */
	uint64_t count, total_period;
};

/* A taken branch, and the range of code that ran after it. All three are places. An end that is in
 * no file and not in the kernel is UNMAPPED_PLACE. */
struct tallied_branch {
	uint32_t source;
	uint32_t from, to;
	uint32_t range_end; /* NOT_FOUND if the range is not known */
	uint64_t count, mispredicted;
};

/* Of a counter that is read at each sample. */
struct last_reading {
	uint64_t id, tid;
	uint64_t value;
};

struct tally {
	struct machine *machine;
	struct places places;
	struct call_tree calls;
	TABLE(struct sample_source) sources;
	TABLE(struct tallied_stack) stacks;
	TABLE(struct tallied_branch) branches;
	TABLE(struct last_reading) readings;
	uint64_t first_time, last_time;
	uint64_t strays; /* samples of no known event */
	struct cached_thread *threads;
};

void tally_init(struct tally *tally, struct machine *machine);
void tally_free(struct tally *tally);
struct error *tally_add(struct tally *tally, struct perf_event *event, struct record record);
