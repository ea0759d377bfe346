/*
 * The one bound on the agent's memory, in the kernel and out of it. Whatever can grow with the host
 * charges its size here first, and does without if that is refused. Other commands set no limit.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For a message. */
#define BUDGET_IS_SPENT "it does not fit in what is left of --memory-limit"

/* What one object has been charged. It begins as 0, and must end as 0. */
struct charge {
	uint64_t bytes;
};

/* Call before any thread starts. */
void budget_set_limit(uint64_t bytes);
/* Far above any real memory if none was set. */
uint64_t budget_limit(void);
uint64_t budget_used(void);
uint64_t budget_room(void);

/* False, and the charge stays as it was, if it would pass the limit. */
bool charge_try(struct charge *charge, uint64_t bytes);
/* For memory that is in use already, or less than before. */
void charge_set(struct charge *charge, uint64_t bytes);
/*
 * charge_try for what a job needs, which another job may be about to give back. A refusal is
 * a passing fault; see passing_fault.h.
 */
bool charge_await(struct charge *charge, uint64_t bytes);
/* Lets charge_await wait on this thread, for a second in all. */
void budget_allow_waiting(void);
