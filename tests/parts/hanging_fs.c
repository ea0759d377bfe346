/*
 * hanging_fs FOLDER MOUNT-POINT: shows the folder, read-only, through FUSE. While the file
 * ./hang-CALL exists, tallyprof's calls of that kind get no answer, and each makes the file ./hung.
 * CALL is getattr, open, read or flush. Other programs are always answered.
 */
#define FUSE_USE_VERSION 31

#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int folder, start; /* libfuse leaves the directory in which we start */

static int is_from_tallyprof(void)
{
	char path[64], name[16] = "";

	snprintf(path, sizeof(path), "/proc/%d/comm", fuse_get_context()->pid);

	int fd = open(path, O_RDONLY);
	int has_name = read(fd, name, sizeof(name) - 1) > 0;

	close(fd);
	return has_name && !strncmp(name, "tallyprof", strlen("tallyprof"));
}

static void hang_while(const char *flag)
{
	if (faccessat(start, flag, F_OK, 0) || !is_from_tallyprof())
		return;
	close(openat(start, "hung", O_CREAT, 0600));
	while (!faccessat(start, flag, F_OK, 0))
		usleep(10000);
}

static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
	hang_while("hang-getattr");
	return fstatat(folder, path + 1, status, AT_EMPTY_PATH) ? -errno : 0;
}

static int on_open(const char *path, struct fuse_file_info *file)
{
	hang_while("hang-open");

	int fd = openat(folder, path + 1, O_RDONLY);

	file->fh = fd;
	return fd < 0 ? -errno : 0;
}

static int on_read(const char *path, char *bytes, size_t size, off_t offset,
                   struct fuse_file_info *file)
{
	hang_while("hang-read");

	ssize_t got = pread((int)file->fh, bytes, size, offset);

	return got < 0 ? -errno : (int)got;
}

static int on_flush(const char *path, struct fuse_file_info *file)
{
	hang_while("hang-flush");
	return 0;
}

static int on_release(const char *path, struct fuse_file_info *file)
{
	return close((int)file->fh);
}

/* Without the kernel's caches, every call comes to us. */
static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
	config->attr_timeout = config->entry_timeout = 0;
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = { .init = on_init,
		                                           .getattr = on_getattr,
		                                           .open = on_open,
		                                           .read = on_read,
		                                           .flush = on_flush,
		                                           .release = on_release };

	if (argc != 3)
		return 2;
	start = open(".", O_PATH);
	folder = open(argv[1], O_PATH);

	char *options[] = { argv[0], "-f", "-o", "allow_other,max_threads=100", argv[2] };

	return fuse_main(sizeof(options) / sizeof(*options), options, &operations, NULL);
}
