#include "os/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

/* The kernel gives its first cgroup namespace this inode, PROC_CGROUP_INIT_INO. */
#define HOST_NAMESPACE_INODE 0xEFFFFFFBU

char *cgroup_mount_point(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *found = NULL;

	if (!mounts)
		return NULL;
	for (const struct mntent *mount; !found && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "cgroup2"))
			found = must_strdup(mount->mnt_dir);
	endmntent(mounts);
	return found;
}

/* The magic number of the directory's file system, or 0. */
static long file_system_of(const char *path)
{
	auto_close int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;

	return fd < 0 || fstatfs(fd, &system) ? 0 : system.f_type;
}

static struct error *resolve(const char *path, char **absolute)
{
	*absolute = realpath(path, NULL);
	return *absolute ? NULL : error_os(errno, "find %s", path);
}

struct error *cgroup_find_folder(const char *path, char **folder)
{
	auto_free char *mount_point = cgroup_mount_point();
	long type = file_system_of(path);

	if (type == CGROUP2_SUPER_MAGIC)
		return resolve(path, folder);
	if (!mount_point)
		return error_new("--cgroup needs cgroup v2, which is not mounted; mount it with "
		                 "`mount -t cgroup2 none DIR`, or use -p");
	if (type == CGROUP_SUPER_MAGIC)
		return error_new("%s is a cgroup v1 directory; name a cgroup under %s", path,
		                 mount_point);

	auto_free char *below = must_asprintf("%s/%s", mount_point, path);

	if (*path && file_system_of(below) == CGROUP2_SUPER_MAGIC)
		return resolve(below, folder);
	return error_new("'%s' is not a cgroup; name a directory under %s, or the path on the 0:: "
	                 "line of /proc/PID/cgroup",
	                 path, mount_point);
}

bool cgroup_namespace_is_private(void)
{
	struct stat status;

	return !stat("/proc/self/ns/cgroup", &status) && status.st_ino != HOST_NAMESPACE_INODE;
}
