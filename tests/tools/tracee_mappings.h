/* What a traced program has mapped, from /proc/PID/maps. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "base/vec.h"
#include "os/input.h"
#include "stepping.h"

struct mapped_range {
	uint64_t start, end;
	uint64_t offset;  /* in its file; the address itself if it has none */
	uint64_t file_id; /* as the BPF code first gave it, or 0 */
	bool is_code, is_writable;
	char name[64];
};
typedef VEC(struct mapped_range) tracee_mappings;

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static inline void add_mapping(tracee_mappings *mappings, char *line)
{
	struct mapped_range range = { .start = strtoull(line, &line, 16) };
	const char *name = strrchr(line, '/') ? strrchr(line, '/') + 1 : strchr(line, '[');

	range.end = strtoull(line + 1, &line, 16);
	range.offset = name ? strtoull(line + 5, NULL, 16) : range.start;
	snprintf(range.name, sizeof(range.name), "%s", name ? name : "[anonymous]");
	range.is_writable = line[2] == 'w';
	range.is_code = line[3] == 'x';
	vec_push(mappings, range);
}

static inline void read_mappings(tracee_mappings *mappings, pid_t pid)
{
	auto_free char *path = must_asprintf("/proc/%d/maps", pid);
	auto_buffer struct buffer maps = { 0 };

	error_free(read_file(path, MIB, &maps));
	mappings->len = 0;
	for (char *rest = maps.data, *line; (line = strsep(&rest, "\n")) && *line;)
		add_mapping(mappings, line);
}

static inline struct mapped_range *known_mapping(const tracee_mappings *mappings, uint64_t address)
{
	vec_each (range, mappings)
		if (range->is_code && address >= range->start && address < range->end)
			return range;
	return NULL;
}

/* Of code. It reads the mappings again if the address is new. */
static inline struct mapped_range *mapping_of(tracee_mappings *mappings, pid_t pid,
                                              uint64_t address)
{
	if (!known_mapping(mappings, address))
		read_mappings(mappings, pid);
	return known_mapping(mappings, address);
}

/* As " FILE+0xOFFSET". range may be NULL. */
static inline void print_mapped_address(const struct mapped_range *range, uint64_t address)
{
	printf(" %s+0x%" PRIx64, range ? range->name : "",
	       range ? address - range->start + range->offset : address);
}
