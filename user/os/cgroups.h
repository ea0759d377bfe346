/* Paths in the cgroup v2 hierarchy, wherever it is mounted. */
#pragma once

#include "base/error.h"

/* Where cgroup v2 is mounted, or NULL. Free it. */
char *cgroup_mount_point(void);
/* path is a cgroup's directory, or its name in /proc/PID/cgroup. Free *folder, which is absolute.
 */
struct error *cgroup_find_folder(const char *path, char **folder);
/* Whether our cgroup paths count from another root than the host's, as in most containers. */
bool cgroup_namespace_is_private(void);
