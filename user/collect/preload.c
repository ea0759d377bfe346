#include "collect/preload.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "elf/libraries.h"
#include "os/input.h"

/* A tree larger than this would delay the start for longer than it is worth. */
#define MAX_PROCESSES 1024

static void preload_command(struct unwind_store *store, const char *command)
{
	struct strings paths;

	strings_init(&paths);
	libraries_of_command(command, &paths);
	for (uint32_t i = 1; i < paths.rows.len; i++) {
		struct file_place place = { .root = OWN_ROOT, .path = strings_get(&paths, i) };
		auto_close int fd = -1;

		if (!failed(open_regular(OWN_ROOT, place.path, &fd)))
			unwind_store_preload(store, fd, &place);
	}
	strings_free(&paths);
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void preload_mapping(struct unwind_store *store, pid_t pid, int root, const char *line)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + (*rest != 0), &rest, 16);
	struct file_place place = { .root = root, .path = strchr(rest, '/') };

	if (!place.path || strlen(rest) < 5 || rest[3] != 'x')
		return;

	auto_free char *link =
		must_asprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
	auto_close int fd = -1;

	if (!failed(open_regular(OWN_ROOT, link, &fd)) ||
	    !failed(open_regular(root, place.path, &fd)))
		unwind_store_preload(store, fd, &place);
}

static void preload_process(struct unwind_store *store, pid_t pid)
{
	auto_free char *root_path = must_asprintf("/proc/%d/root", pid);
	auto_free char *maps_path = must_asprintf("/proc/%d/maps", pid);
	auto_close int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_buffer struct buffer maps = { 0 };

	if (failed(read_file(maps_path, 64 * MIB, &maps)))
		return;
	for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));)
		preload_mapping(store, pid, root, line);
}

static void list_children(pid_t pid, pid_list *out)
{
	auto_free char *folder = must_asprintf("/proc/%d/task", pid);
	DIR *threads = opendir(folder);

	if (!threads)
		return;
	for (struct dirent *thread; (thread = readdir(threads));) {
		auto_free char *path = must_asprintf("%s/%s/children", folder, thread->d_name);
		auto_buffer struct buffer text = { 0 };

		if (*thread->d_name == '.' || failed(read_file(path, MIB, &text)))
			continue;
		for (char *rest = text.data; (pid = (pid_t)strtol(rest, &rest, 10));)
			vec_push(out, pid);
	}
	closedir(threads);
}

void preload_target(struct unwind_store *store, const struct target *target)
{
	auto_vec pid_list tree = { 0 };

	if (target->command) {
		preload_command(store, target->command);
		return;
	}
	vec_each (pid, &target->pids)
		vec_push(&tree, *pid);
	for (size_t i = 0; i < tree.len && i < MAX_PROCESSES; i++) {
		preload_process(store, tree.at[i]);
		list_children(tree.at[i], &tree);
	}
}
