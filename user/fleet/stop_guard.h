/*
 * A thread that notices SIGTERM and SIGINT whatever the main thread is doing. If the agent has not
 * ended some time after that, as when its own directory hangs, the guard ends it.
 */
#pragma once

#include "base/error.h"

/*
 * Both signals must be blocked; they stay queued for the main thread. The guard lasts as long as
 * the process. *stopping is a descriptor that is readable from the first signal on.
 */
struct error *stop_guard_start(int *stopping);
/* For a stop that has another cause, or whose signal the main thread has taken first. */
void stop_guard_arm(void);
