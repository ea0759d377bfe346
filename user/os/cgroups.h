/* Paths and ids in the cgroup v2 hierarchy, wherever it is mounted. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Where cgroup v2 is mounted, or NULL. Free it. */
char *cgroup_mount_point(void);
/* path is a cgroup's directory, or its name in /proc/PID/cgroup. */
struct error *cgroup_id_of(const char *path, uint64_t *id);
/* The path below mount_point, such as "/system.slice". NULL if it is gone or hidden. Free it. */
char *cgroup_path_of(const char *mount_point, uint64_t id);
