#include "collect/file_finder.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/input.h"

/* The first `size` bytes of event->path, as a path. */
static char *join_components(const struct file_event *event, size_t size)
{
	struct buffer path = { 0 };

	while (size) {
		size_t start = size - 1;

		while (start && event->path[start - 1])
			start--;
		if (event->path[start] != '/') /* the root of a file system that is not mounted */
			buffer_printf(&path, "/%.*s", (int)(size - start), event->path + start);
		size = start;
	}
	return path.data ? path.data : must_strdup("[path too long]");
}

char *announced_path(const struct file_event *event)
{
	return join_components(event, event->inside_size ? event->inside_size : event->path_size);
}

static struct error *open_verified(struct tallyprof_bpf *bpf, struct file_key wanted, int root,
                                   const char *path, int *out)
{
	auto_close int fd = -1;
	struct file_key key = { 0 };

	TRY(open_regular(root, path, &fd));
	TRY(programs_key_of(bpf, fd, &key));
	/* Through a live mapping it is the same inode, whose change time an unlink moves. */
	if (root == OWN_ROOT)
		wanted.changed_ns = key.changed_ns;
	if (memcmp(&key, &wanted, sizeof(key)) != 0)
		return error_new("%s was replaced after it ran", path);
	*out = take_fd(&fd);
	return NULL;
}

static struct error *open_in_root(struct tallyprof_bpf *bpf, const struct file_event *event,
                                  const char *root_path, const char *path, int *fd)
{
	auto_close int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root < 0 ? error_os(errno, "open %s", root_path)
	                : open_verified(bpf, event->key, root, path, fd);
}

struct error *open_announced_file(struct tallyprof_bpf *bpf, const struct file_event *event,
                                  int *fd)
{
	auto_free char *mapping = must_asprintf("/proc/%u/map_files/%llx-%llx", event->pid,
	                                        event->map_start, event->map_end);
	auto_free char *their_root = must_asprintf("/proc/%u/root", event->pid);
	auto_free char *inside = announced_path(event);
	auto_free char *whole = join_components(event, event->path_size);

	if (!failed(open_verified(bpf, event->key, OWN_ROOT, mapping, fd)) ||
	    !failed(open_in_root(bpf, event, their_root, inside, fd)) ||
	    !failed(open_in_root(bpf, event, "/", whole, fd)))
		return NULL;
	return open_in_root(bpf, event, "/", inside, fd);
}

struct error *open_vdso(int *out)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return error_new("this kernel has no vDSO");

	auto_close int fd = memfd_create("vdso", MFD_CLOEXEC);
	ssize_t size = (ssize_t)(header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);

	if (fd < 0 || write(fd, header, size) != size)
		return error_os(errno, "copy the vDSO");
	*out = take_fd(&fd);
	return NULL;
}
