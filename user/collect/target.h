/* Which processes are sampled. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/vec.h"

/* With no member set: everything in our PID namespace and those below it. */
struct target {
	pid_list pids;       /* these, and their descendants */
	const char *command; /* what the only process is about to exec, or NULL */
	text_list arguments; /* of that command, with its name; not owned */
	const char *cgroup;  /* or this cgroup, and those below it */
	char *cgroup_folder; /* its directory, from cgroup_find_folder */
};

/*
 * Whether the target is a cgroup that does not exist just now, as while its service is stopped. It
 * asks only the cgroup file system, so it cannot hang.
 */
static inline bool target_is_absent(const struct target *target)
{
	return target->cgroup_folder && access(target->cgroup_folder, F_OK) && errno == ENOENT;
}
