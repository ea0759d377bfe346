/* Keeps a recording going until something ends it. */
#pragma once

#include "cli/control.h"
#include "cli/record_output.h"
#include "cli/watch.h"
#include "collect/collector.h"

struct schedule {
	uint64_t duration_ns; /* of sampling; 0 for no limit */
	uint64_t delay_ns;
	bool starts_paused;
	uint64_t drain_ns, checkpoint_ns;
	const char *ready_path; /* or NULL */
};

struct record_loop {
	struct collector *collector;
	struct profile *profile;
	struct watch *watch;
	struct control *control;
	struct record_output *output;
	struct notes *notes;
	struct schedule schedule;
	size_t notes_said;
};

/* Starts sampling, unless that is to wait. */
struct error *record_loop_begin(const struct record_loop *loop);
struct error *record_loop_run(struct record_loop *loop);
/* Prints the notes that are new. The list keeps them, so that none is printed twice. */
void record_loop_say_notes(struct record_loop *loop);
