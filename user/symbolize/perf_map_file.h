/*
 * Follows one process's /tmp/perf-PID.map as it grows, is rewritten or is deleted. Any call but
 * perf_map_file_new may hang, so they belong in a job.
 */
#pragma once

#include <sys/stat.h>

#include "symbolize/jit.h"
#include "symbolize/perf_map.h"

struct perf_map_file {
	struct jit_process who;
	struct perf_map *map;
	uint64_t size;       /* at the last look; 0 if there was no usable file */
	const char *refusal; /* why the file that was there is not used, or NULL */

	int folder; /* its /tmp, held since some runtimes write the map only as they exit */
	int fd;     /* held, since a runtime goes on writing to a map that has been deleted */
	ino_t inode;
	uint64_t read_to, last_bytes_hash;
	uint64_t cut_at_limit; /* the limit under which lines were forgotten, or 0 */
};

struct perf_map_file *perf_map_file_new(const struct jit_process *who);
/* Its argument is a struct perf_map_file. */
void perf_map_file_free(void *file);

/* Finds the file and its size. Call it once while the process still lives. */
void perf_map_file_look(struct perf_map_file *file);
/*
 * Looks, and brings the map up to date within so many bytes of memory. After a passing fault the
 * map may be stale.
 */
void perf_map_file_update(struct perf_map_file *file, uint64_t limit);
