/* Runs jobs in the order given, on threads that are started as they are needed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct workers;

/* A job runs even when the workers are being freed, so that it can free its argument. */
typedef void (*worker_job)(void *argument, bool is_cancelled);

/* How many CPUs this process may run on. */
size_t usable_cpus(void);

struct workers *workers_new(size_t max_threads);
/* Accepts NULL. Waits for the jobs under way, and cancels the rest. */
void workers_free(struct workers *workers);
/* If no thread can be started, the job runs before this returns. */
void workers_submit(struct workers *workers, worker_job job, void *argument);
void workers_wait(struct workers *workers);
