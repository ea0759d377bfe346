#include "os/shared_paths.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/units.h"

#define MAX_LINKS 40 /* as in the kernel */

struct walk {
	const char *whole;
	bool makes_folders;
	int links;
};

bool sudo_user(uid_t *user, gid_t *group)
{
	const char *user_text = getenv("SUDO_UID"), *group_text = getenv("SUDO_GID");
	uint64_t uid, gid;

	if (geteuid() != 0 || !user_text || !group_text ||
	    failed(parse_count(user_text, 0, UINT32_MAX, &uid)) ||
	    failed(parse_count(group_text, 0, UINT32_MAX, &gid)))
		return false;
	*user = uid;
	*group = gid;
	return true;
}

static bool is_planted(int folder, const struct stat *entry)
{
	struct stat around;
	uid_t user = 0;
	gid_t group;

	sudo_user(&user, &group);
	if ((!S_ISLNK(entry->st_mode) && !S_ISFIFO(entry->st_mode)) || entry->st_uid == 0 ||
	    entry->st_uid == user || entry->st_uid == geteuid())
		return false;
	return fstat(folder, &around) ||
	       ((around.st_mode & S_IWOTH) && around.st_uid != entry->st_uid);
}

static struct error *refuse(const char *name, const struct stat *entry)
{
	return error_new("%s is a %s that user %u has put in a shared directory", name,
	                 S_ISLNK(entry->st_mode) ? "link" : "FIFO", entry->st_uid);
}

static struct error *walk_from(struct walk *walk, int start, const char *path, int flags, int *fd);

/* link is a handle on the link itself, so that it cannot be swapped after the check. */
static struct error *follow(struct walk *walk, int folder, const char *name, int link, int flags,
                            int *fd)
{
	char target[PATH_MAX] = "";
	struct statfs system;

	/*
	 * A magic link such as /proc/PID/root cannot be resolved from its text, so the kernel
	 * follows it.
	 */
	if (!fstatfs(link, &system) && system.f_type == PROC_SUPER_MAGIC) {
		*fd = openat(folder, name, flags | O_CLOEXEC);
		return *fd < 0 ? error_os(errno, "open %s", walk->whole) : NULL;
	}
	if (++walk->links > MAX_LINKS)
		return error_os(ELOOP, "open %s", walk->whole);
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return error_os(errno, "open %s", walk->whole);
	return walk_from(walk, folder, target, flags, fd);
}

static struct error *step(struct walk *walk, int folder, const char *name, int flags, int *fd)
{
	struct stat entry;
	int not_made = walk->makes_folders && mkdirat(folder, name, 0755) ? errno : 0;
	auto_close int handle = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (handle < 0 || fstat(handle, &entry))
		return error_os(errno == ENOENT && not_made ? not_made : errno, "open %s",
		                walk->whole);
	if (is_planted(folder, &entry))
		return refuse(name, &entry);
	if (S_ISLNK(entry.st_mode))
		return follow(walk, folder, name, handle, flags, fd);

	auto_close int opened = openat(folder, name, flags | O_NOFOLLOW | O_CLOEXEC);

	if (opened < 0 || fstat(opened, &entry))
		return error_os(errno, "open %s", walk->whole);
	if (is_planted(folder, &entry)) /* it may have been planted since the first check */
		return refuse(name, &entry);
	*fd = take_fd(&opened);
	return NULL;
}

static struct error *walk_from(struct walk *walk, int start, const char *path, int flags, int *fd)
{
	auto_free char *copy = must_strdup(path);
	auto_close int folder = openat(start, *path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	char *rest = copy, *name = strsep(&rest, "/");

	if (folder < 0)
		return error_os(errno, "open %s", walk->whole);
	for (; rest; name = strsep(&rest, "/")) {
		int next = -1;

		if (!*name)
			continue;
		TRY(step(walk, folder, name, O_PATH | O_DIRECTORY, &next));
		close(folder);
		folder = next;
	}
	return step(walk, folder, *name ? name : ".", flags, fd);
}

struct error *shared_path_open(const char *path, int flags, int *fd)
{
	return walk_from(&(struct walk){ .whole = path }, AT_FDCWD, path, flags, fd);
}

struct error *shared_path_make_folder(const char *path, int *fd)
{
	return walk_from(&(struct walk){ .whole = path, .makes_folders = true }, AT_FDCWD, path,
	                 O_RDONLY | O_DIRECTORY, fd);
}
