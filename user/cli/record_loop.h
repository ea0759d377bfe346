/* Keeps a recording going until something ends it. */
#pragma once

#include "cli/record_output.h"
#include "cli/watch.h"
#include "collect/collector.h"

struct record_loop {
	struct collector *collector;
	struct profile *profile;
	struct watch *watch;
	struct record_output *output;
	struct notes *notes;
	uint64_t duration_ns; /* 0 for no limit */
	uint64_t drain_ns, checkpoint_ns;
};

struct error *record_loop_run(const struct record_loop *loop);
