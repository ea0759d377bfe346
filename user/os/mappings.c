#include "os/mappings.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "os/input.h"

#define MAX_MAPS_SIZE (16 * MIB)
#define PERMISSIONS_SIZE 5 /* with the space before them */

struct error *process_read_mappings(pid_t pid, struct buffer *text)
{
	auto_free char *path = must_asprintf("/proc/%d/maps", pid);

	return read_file(path, MAX_MAPS_SIZE, text);
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
bool process_next_mapping(char **rest, struct process_mapping *out)
{
	for (char *line; (line = strsep(rest, "\n"));) {
		out->start = strtoull(line, &line, 16);
		out->end = strtoull(line + (*line != 0), &line, 16);
		out->path = strchr(line, '/');
		if (!out->path || out->path < line + PERMISSIONS_SIZE)
			continue;
		out->is_executable = line[3] == 'x';
		out->offset = strtoull(line + PERMISSIONS_SIZE, NULL, 16);
		return true;
	}
	return false;
}

int process_open_root(pid_t pid)
{
	auto_free char *path = must_asprintf("/proc/%d/root", pid);

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

struct error *process_open_mapped(pid_t pid, int root, const struct process_mapping *mapping,
                                  int *fd)
{
	auto_free char *link = must_asprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
	                                     mapping->start, mapping->end);

	return failed(open_regular(OWN_ROOT, link, fd)) ? open_regular(root, mapping->path, fd)
	                                                : NULL;
}
