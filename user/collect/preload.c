#include "collect/preload.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "collect/file_finder.h"
#include "elf/libraries.h"
#include "os/input.h"

/* A tree larger than this would delay the start for longer than it is worth. */
#define MAX_PROCESSES 1024
#define MAX_MAPS_SIZE (16 * MIB)
/* Few, since processes that are looked at together open the same libraries. */
#define PROCESSES_AT_ONCE 2

struct used_file {
	struct file_key key;
	int fd;
	char *path;
};

/* For one process, or for a command that is about to run. */
struct preload {
	struct tallyprof_bpf *bpf;
	struct unwind_store *store;
	pid_t pid;
	char *command;
	int root;
	VEC(struct used_file) files;
};

/* Takes over fd. Most files are shared with a process that came earlier. */
static void add_file(struct preload *preload, int fd, const char *path)
{
	struct used_file file = { .fd = fd };
	bool is_new = find_file_key(preload->bpf, fd, &file.key) && file_job_hold_owner();

	if (is_new) {
		is_new = unwind_store_wants(preload->store, &file.key);
		file_job_release_owner();
	}
	if (!is_new) {
		close(fd);
		return;
	}
	file.path = must_strdup(path);
	vec_push(&preload->files, file);
}

static void preload_command(struct preload *preload)
{
	struct strings paths;
	int fd = -1;

	strings_init(&paths);
	libraries_of_command(preload->command, &paths);
	for (uint32_t i = 1; i < paths.rows.len; i++)
		if (!failed(open_regular(OWN_ROOT, strings_get(&paths, i), &fd)))
			add_file(preload, fd, strings_get(&paths, i));
	strings_free(&paths);
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void preload_mapping(struct preload *preload, const char *line)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + (*rest != 0), &rest, 16);
	const char *path = strchr(rest, '/');

	if (!path || strlen(rest) < 5 || rest[3] != 'x')
		return;

	auto_free char *link =
		must_asprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, preload->pid, start, end);
	int fd = -1;

	if (!failed(open_regular(OWN_ROOT, link, &fd)) ||
	    !failed(open_regular(preload->root, path, &fd)))
		add_file(preload, fd, path);
}

static void preload_process(struct preload *preload)
{
	auto_free char *root_path = must_asprintf("/proc/%d/root", preload->pid);
	auto_free char *maps_path = must_asprintf("/proc/%d/maps", preload->pid);
	auto_buffer struct buffer maps = { 0 };

	preload->root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (failed(read_file(maps_path, MAX_MAPS_SIZE, &maps)))
		return;
	for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));)
		preload_mapping(preload, line);
}

static void open_files(void *argument)
{
	struct preload *preload = argument;

	if (preload->command)
		preload_command(preload);
	else
		preload_process(preload);
}

static void ask_for_tables(void *argument)
{
	const struct preload *preload = argument;

	vec_each (file, &preload->files)
		unwind_store_preload(
			preload->store, &file->key, file->fd,
			&(struct file_place){ .root = preload->root, .path = file->path });
}

static void close_files(void *argument)
{
	struct preload *preload = argument;

	vec_each (file, &preload->files) {
		close(file->fd);
		free(file->path);
	}
	vec_free(&preload->files);
	cleanup_close(&preload->root);
	free(preload->command);
	free(preload);
}

static void close_files_later(void *preload)
{
	file_destroy_later(close_files, preload);
}

static const struct file_job_ops preload_ops = {
	.work = open_files,
	.publish = ask_for_tables,
	.release = close_files_later,
};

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

void preload_target(struct file_jobs *jobs, uint64_t deadline, struct tallyprof_bpf *bpf,
                    struct unwind_store *store, const struct target *target)
{
	auto_vec pid_list tree = { 0 };

	vec_each (pid, &target->pids)
		vec_push(&tree, *pid);
	for (size_t i = 0; i < tree.len && i < MAX_PROCESSES; i++) {
		struct preload *preload = must_calloc(1, sizeof(*preload));

		*preload =
			(struct preload){ .bpf = bpf,
			                  .store = store,
			                  .pid = tree.at[i],
			                  .command = target->command ? must_strdup(target->command)
			                                             : NULL,
			                  .root = OWN_ROOT };
		file_jobs_submit(jobs, (struct file_job){ .ops = &preload_ops,
		                                          .argument = preload,
		                                          .width = PROCESSES_AT_ONCE,
		                                          .deadline = deadline });
		list_children(tree.at[i], &tree);
	}
}
