#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/units.h"

int output_descriptor(const char *path)
{
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };
	uint64_t fd;

	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
		size_t length = strlen(folders[i]);

		if (!strncmp(path, folders[i], length) &&
		    !failed(parse_count(path + length, 0, INT_MAX, &fd)))
			return (int)fd;
	}
	return -1;
}

bool output_is_stdout(const char *path)
{
	return output_descriptor(path) == STDOUT_FILENO;
}

bool output_is_stream(const char *path)
{
	struct stat status;

	return output_descriptor(path) >= 0 ||
	       (!lstat(path, &status) && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)));
}

bool output_would_replace(const char *path, const char *input)
{
	struct stat ours, theirs;

	return !output_is_stream(path) && !lstat(path, &ours) && !stat(input, &theirs) &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static struct error *write_all(int fd, const struct buffer *content)
{
	for (size_t done = 0; done < content->len;) {
		ssize_t wrote = write(fd, content->data + done, content->len - done);

		if (wrote < 0 && errno != EINTR)
			return error_os(errno, "write");
		done += wrote > 0 ? wrote : 0;
	}
	return NULL;
}

static struct error *write_stream(const char *path, const struct buffer *content)
{
	if (output_descriptor(path) >= 0)
		return write_all(output_descriptor(path), content);

	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY);

	return fd < 0 ? error_os(errno, "open") : write_all(fd, content);
}

/* A file beside its destination. It has no name while it is written, if the file system can. */
struct draft {
	int fd;
	char *path;
	bool is_linked;
};

static void draft_discard(struct draft *draft)
{
	if (draft->is_linked)
		unlink(draft->path);
	cleanup_close(&draft->fd);
	free(draft->path);
}
#define auto_draft __attribute__((cleanup(draft_discard)))

static struct error *draft_open(struct draft *draft, const char *destination, mode_t mode)
{
	auto_free char *copy = must_strdup(destination);
	const char *folder = dirname(copy);
	struct stat status;

	if (!*destination)
		return error_new("the name is empty");
	if (destination[strlen(destination) - 1] == '/')
		return error_new("it names a directory");
	if (!lstat(destination, &status)) {
		if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
			return error_new("it exists and is not a regular file");
	} else if (errno != ENOENT) {
		return error_os(errno, "look it up");
	}
	draft->path = must_asprintf("%s/.tallyprof-%d-%" PRIx64, folder, getpid(),
	                            clock_ns(CLOCK_MONOTONIC));
	if (!access("/proc/self/fd", X_OK))
		draft->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (draft->fd >= 0)
		return NULL;
	draft->fd = open(draft->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
	if (draft->fd < 0)
		return error_os(errno, "create a file in %s", folder);
	draft->is_linked = true;
	return NULL;
}

static struct error *draft_publish(struct draft *draft, const char *destination)
{
	auto_free char *unnamed = must_asprintf("/proc/self/fd/%d", draft->fd);

	if (fsync(draft->fd))
		return error_os(errno, "write");
	if (!draft->is_linked &&
	    linkat(AT_FDCWD, unnamed, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW))
		return error_os(errno, "link");
	draft->is_linked = rename(draft->path, destination) != 0;
	return draft->is_linked ? error_os(errno, "rename") : NULL;
}

/* False if the file stays root's, which is no reason to lose it. */
static bool give_to_sudo_user(int fd)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
	uint64_t uid, gid;

	return geteuid() == 0 && user && group && !failed(parse_count(user, 0, UINT32_MAX, &uid)) &&
	       !failed(parse_count(group, 0, UINT32_MAX, &gid)) && !fchown(fd, uid, gid);
}

static struct error *write_whole(const char *path, const struct buffer *content, mode_t mode)
{
	auto_draft struct draft draft = { .fd = -1 };

	TRY(draft_open(&draft, path, mode));
	TRY(write_all(draft.fd, content));
	give_to_sudo_user(draft.fd);
	return draft_publish(&draft, path);
}

static struct error *about(const char *path, struct error *err)
{
	if (!err)
		return NULL;
	return error_wrap(err, "cannot write %s",
	                  output_is_stdout(path) ? "standard output" : path);
}

struct error *output_check(const char *path)
{
	auto_draft struct draft draft = { .fd = -1 };
	struct error *err = NULL;
	int fd = output_descriptor(path);

	if (!output_is_stream(path))
		err = draft_open(&draft, path, 0600);
	else if (fd >= 0 ? fcntl(fd, F_GETFL) < 0 : access(path, W_OK) != 0)
		err = error_os(errno, "open");
	return err ? error_advise(about(path, err), "choose another place with -o") : NULL;
}

struct error *output_write(const char *path, const struct buffer *content,
                           enum output_access access)
{
	if (output_is_stream(path))
		return about(path, write_stream(path, content));
	return about(path, write_whole(path, content, access == OUTPUT_PRIVATE ? 0600 : 0666));
}
