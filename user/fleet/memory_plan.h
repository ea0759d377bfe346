/*
 * How the agent divides --memory-limit. Names and unwind tables charge the budget as they are read
 * (base/budget.h). This charges it for the rest, and gives the profiles what is left.
 */
#pragma once

#include "base/budget.h"
#include "base/notes.h"
#include "collect/collector.h"

struct memory_plan {
	uint64_t asked; /* --memory-limit */
	uint64_t cpus;
	struct charge fixed, profiles;
};

/* Sets the budget's limit, so call it before any thread starts. */
void memory_plan_start(struct memory_plan *plan, const struct collector_options *options,
                       struct notes *notes);
/*
 * Gives the most that a window, a pull or an hour may take from now on. `largest` is the size of
 * the largest of them of late.
 */
uint64_t memory_plan_update(struct memory_plan *plan, uint64_t largest, size_t pulls);
