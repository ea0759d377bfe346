#include "os/cgroups.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#define FILEID_KERNFS 0xfe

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
static long inspect(const char *path, uint64_t *inode)
{
	auto_close int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;
	struct stat status;

	if (fd < 0 || fstatfs(fd, &system) || fstat(fd, &status))
		return 0;
	*inode = status.st_ino;
	return system.f_type;
}

struct error *cgroup_id_of(const char *path, uint64_t *id)
{
	auto_free char *mount_point = cgroup_mount_point();
	long type = inspect(path, id);

	if (type == CGROUP2_SUPER_MAGIC)
		return NULL;
	if (!mount_point)
		return error_new("--cgroup needs cgroup v2, which is not mounted; mount it with "
		                 "`mount -t cgroup2 none DIR`, or use -p");
	if (type == CGROUP_SUPER_MAGIC)
		return error_new("%s is a cgroup v1 directory; name a cgroup under %s", path,
		                 mount_point);

	auto_free char *below = must_asprintf("%s/%s", mount_point, path);

	if (*path && inspect(below, id) == CGROUP2_SUPER_MAGIC)
		return NULL;
	return error_new("'%s' is not a cgroup; name a directory under %s, or the path on the 0:: "
	                 "line of /proc/PID/cgroup",
	                 path, mount_point);
}

char *cgroup_path_of(const char *mount_point, uint64_t id)
{
	auto_close int mount = open(mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	auto_free struct file_handle *handle = must_calloc(1, sizeof(*handle) + sizeof(id));
	char path[PATH_MAX] = "";
	size_t prefix = strlen(mount_point);

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));

	auto_close int fd = mount < 0 ? -1 : open_by_handle_at(mount, handle, O_PATH | O_CLOEXEC);
	auto_free char *link = must_asprintf("/proc/self/fd/%d", fd);

	if (fd < 0 || readlink(link, path, sizeof(path) - 1) < 0 ||
	    strncmp(path, mount_point, prefix) != 0)
		return NULL;
	return must_strdup(path[prefix] ? path + prefix : "/");
}
