#include "symbolize/jit.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/input.h"
#include "symbolize/perf_map.h"
#include "symbolize/source_lines.h"

/* File times are coarse, and the clock may have been adjusted. */
#define CLOCK_SLACK_NS (2 * NS_PER_S)

struct process {
	uint64_t pid;
	struct jit_process who;
	int folder; /* its /tmp, held since some runtimes write the map only as they exit */
	struct perf_map *map;
	ino_t inode;
	uint64_t read_to;
	bool is_current; /* the map has been read since the last drain */
	bool has_ended;
	uint32_t binary; /* of its unnamed code, or NOT_FOUND */
	location_list unnamed;
};

struct jit_names {
	struct profile *profile;
	struct notes *notes;
	VEC(struct process) processes; /* by rising pid */
};

static void *open_names(const struct symbolizer_setup *setup)
{
	struct jit_names *names = must_calloc(1, sizeof(*names));

	*names = (struct jit_names){ .profile = setup->profile, .notes = setup->notes };
	return names;
}

static void process_free(struct process *process)
{
	cleanup_close(&process->folder);
	perf_map_free(process->map);
	vec_free(&process->unnamed);
}

static void close_names(void *state)
{
	struct jit_names *names = state;

	vec_each (process, &names->processes)
		process_free(process);
	vec_free(&names->processes);
	free(names);
}

/*
 * Why the map must not be used, or NULL. Anyone can create a file in /tmp, and an earlier process
 * with the same id may have left one.
 */
static const char *reason_to_refuse(const struct stat *status, const struct jit_process *who)
{
	uint64_t started = clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_BOOTTIME) - who->started_ns);

	if (status->st_uid && status->st_uid != who->uid)
		return "it belongs to another user";
	if (status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec + CLOCK_SLACK_NS < started)
		return "it is older than the process";
	return (uint64_t)status->st_size > MAX_PERF_MAP_SIZE ? "it is over 256 MiB" : NULL;
}

static void read_map(struct jit_names *names, struct process *process)
{
	auto_free char *name = must_asprintf("perf-%u.map", process->who.own_pid);
	auto_close int fd = -1;
	struct stat status;

	process->is_current = true;
	if (failed(open_regular(process->folder, name, &fd)) || fstat(fd, &status))
		return;

	const char *reason = reason_to_refuse(&status, &process->who);

	if (reason) {
		notes_add(names->notes, "/tmp/%s is not used for process %u: %s", name,
		          process->who.pid, reason);
		return;
	}
	if (status.st_ino != process->inode || (uint64_t)status.st_size < process->read_to)
		process->read_to = 0;
	process->inode = status.st_ino;
	process->read_to = perf_map_read(process->map, fd, process->read_to);
}

/* A runtime may write a line only after its code has been sampled, or as it exits. */
static void name_from_later_lines(struct jit_names *names, struct process *process)
{
	if (process->unnamed.len)
		read_map(names, process);
	vec_each (index, &process->unnamed) {
		struct location *location = &names->profile->locations.at[*index];

		location->site = profile_symbol_site(
			names->profile, perf_map_lookup(process->map, location->offset));
	}
}

static struct process *process_of(struct jit_names *names, uint32_t pid)
{
	struct process *process = vec_floor(&names->processes, pid);

	return process && process->pid == pid ? process : NULL;
}

static int open_tmp_of(const struct jit_process *who)
{
	auto_free char *root_path = must_asprintf("/proc/%u/root", who->pid);
	auto_close int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	/* If the process has already exited, and was in no container, its /tmp is our own. */
	return root >= 0                  ? open_handle(root, "/tmp")
	       : who->own_pid == who->pid ? open_handle(OWN_ROOT, "/tmp")
	                                  : -1;
}

void jit_add_process(struct symbolizers *all, const struct jit_process *who)
{
	struct jit_names *names = all->states[FRAME_KIND_JIT];
	struct process *earlier = process_of(names, who->pid);
	struct process process = { .pid = who->pid,
		                   .who = *who,
		                   .folder = open_tmp_of(who),
		                   .map = perf_map_new(),
		                   .binary = NOT_FOUND };

	read_map(names, &process);
	process.is_current = false;
	if (earlier) {
		process_free(earlier);
		*earlier = process;
		return;
	}
	vec_push(&names->processes, process);
	vec_sort(&names->processes, compare_leading_u64);
}

uint32_t jit_locate_by_name(struct profile *profile, const char *name)
{
	uint32_t site = profile_symbol_site(profile, name);

	return table_intern(&profile->locations,
	                    { .binary = profile_add_local(profile, "[jit]", "[jit]", 0),
	                      .kind = LOCATION_JIT,
	                      .key_site = site,
	                      .site = site });
}

uint32_t jit_locate_by_address(struct profile *profile, uint32_t binary, uint64_t address)
{
	return table_intern(&profile->locations,
	                    { .offset = address, .binary = binary, .kind = LOCATION_ANONYMOUS });
}

static uint32_t locate(void *state, const struct raw_frame *frame)
{
	struct jit_names *names = state;
	struct profile *profile = names->profile;
	struct process *process = process_of(names, frame->pid);
	uint64_t address = frame->address;

	if (!address || !process) {
		const char *path = address ? "[anonymous]" : "[unmapped]";

		return jit_locate_by_address(profile, profile_add_local(profile, path, path, 0),
		                             address);
	}
	if (!process->is_current)
		read_map(names, process);

	const char *name = perf_map_lookup(process->map, address);

	if (name)
		return jit_locate_by_name(profile, name);
	if (process->binary == NOT_FOUND) {
		auto_free char *id = must_asprintf("process %u at %" PRIu64, frame->pid,
		                                   process->who.started_ns);

		process->binary = profile_add_local(profile, id, "[anonymous]", 0);
	}

	uint32_t known = profile->locations.len;
	uint32_t index = jit_locate_by_address(profile, process->binary, address);

	if (index == known)
		vec_push(&process->unnamed, index);
	return index;
}

static void forget_ended(void *state)
{
	struct jit_names *names = state;
	size_t kept = 0;

	vec_each (process, &names->processes) {
		auto_free char *path = must_asprintf("/proc/%" PRIu64, process->pid);

		/*
		 * The process had already ended at the drain before, so this drain held its last
		 * samples.
		 */
		if (process->has_ended) {
			name_from_later_lines(names, process);
			process_free(process);
			continue;
		}
		process->has_ended = access(path, F_OK) != 0;
		process->is_current = false;
		names->processes.at[kept++] = *process;
	}
	names->processes.len = kept;
}

static void finish(void *state)
{
	struct jit_names *names = state;

	vec_each (process, &names->processes)
		name_from_later_lines(names, process);
}

static void restart(void *state, const struct profile *old)
{
	struct jit_names *names = state;

	vec_each (process, &names->processes) {
		process->binary = NOT_FOUND;
		vec_free(&process->unnamed);
	}
}

const struct symbolizer_ops jit_symbolizer = {
	.is_per_process = true,
	.open = open_names,
	.close = close_names,
	.locate = locate,
	.on = { [SYMBOLIZE_DRAINED] = forget_ended, [SYMBOLIZE_FINISH] = finish },
	.restart = restart,
};
