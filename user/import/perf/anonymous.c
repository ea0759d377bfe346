/* Locations for code that has no file. That of a JIT is named by its process's perf map. */
#include <inttypes.h>

#include "import/perf/naming.h"
#include "os/input.h"
#include "symbolize/jit.h"
#include "symbolize/perf_map.h"

/*
 * A recording's time is mostly that of its file, which perf may finish long after the last sample.
 */
#define TIME_SLACK_NS (600 * NS_PER_S)

/* Anyone can create a file in /tmp, and an earlier process with the same id may have left one. */
static const char *reason_to_refuse(const struct perf_naming *naming, const struct dso *dso,
                                    const struct stat *status)
{
	uint64_t modified = status->st_mtim.tv_sec * NS_PER_S;

	if (!naming_may_be_local(naming))
		return "the recording is from another host";
	if (status->st_uid && status->st_uid != geteuid() &&
	    status->st_uid != naming->recording->status.st_uid)
		return "it belongs to another user";
	if (dso->is_new_process && modified + TIME_SLACK_NS < naming->profile->recording.start_ns)
		return "it is older than the process";
	return (uint64_t)status->st_size > MAX_PERF_MAP_SIZE ? "it is over 256 MiB" : NULL;
}

static void read_map(const struct perf_naming *naming, const struct dso *dso, struct perf_map *map)
{
	auto_free char *path = must_asprintf("/tmp/perf-%" PRIu32 ".map", dso->pid);
	auto_close int fd = -1;
	struct stat status;

	if (failed(open_regular(naming->root, path, &fd)) || fstat(fd, &status))
		return;

	const char *reason = reason_to_refuse(naming, dso, &status);

	if (reason)
		notes_add(naming->notes, "%s is not used: %s", path, reason);
	else
		perf_map_read(map, fd, 0, status.st_size);
}

static void name_generated(const struct perf_naming *naming, const struct dso *dso)
{
	struct profile *profile = naming->profile;
	AUTO(perf_map) map = perf_map_new();
	auto_free char *id = must_asprintf("process %" PRIu32 " in recording %016" PRIx64, dso->pid,
	                                   naming->recording->digest);

	read_map(naming, dso, map);
	vec_each (place, naming_places(naming, dso)) {
		uint64_t address = naming_offset(naming, *place);
		const char *name = perf_map_lookup(map, address);

		naming->locations[*place] =
			name ? jit_locate_by_name(profile, name)
			     : jit_locate_by_address(
				       profile, profile_add_local(profile, id, "[anonymous]", 0),
				       address);
	}
}

static void name_as(const struct perf_naming *naming, enum dso_kind kind, const char *path)
{
	vec_each (place, &naming->wanted[kind])
		naming->locations[*place] = jit_locate_by_address(
			naming->profile, profile_add_local(naming->profile, path, path, 0), 0);
}

void name_anonymous_code(const struct perf_naming *naming)
{
	name_as(naming, DSO_UNMAPPED, "[unmapped]");
	name_as(naming, DSO_GUEST, "[guest]");
	vec_each (dso, &naming->recording->machine.dsos)
		if (dso->kind == DSO_ANONYMOUS && naming_places(naming, dso)->len)
			name_generated(naming, dso);
}
