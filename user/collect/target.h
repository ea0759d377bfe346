/* Which processes are sampled. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

/* With no member set: everything in our PID namespace and those below it. */
struct target {
	pid_list pids;       /* these, and their descendants */
	const char *command; /* what the only process is about to exec, or NULL */
	const char *cgroup;  /* or this cgroup, and those below it */
};
