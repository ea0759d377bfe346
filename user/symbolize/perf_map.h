/*
 * The names that a runtime gives its generated code, as lines of "ADDRESS SIZE NAME" in hex. Where
 * memory is short the oldest lines are forgotten, so a name may be missing but is never outdated.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/units.h"

#define MAX_PERF_MAP_SIZE (256 * MIB)

struct perf_map;

/* Its limit is MAX_PERF_MAP_SIZE. */
struct perf_map *perf_map_new(void);
void perf_map_free(struct perf_map *map);
DEFINE_AUTO(perf_map, perf_map_free)

/* The memory that it may take, from now on. */
void perf_map_set_limit(struct perf_map *map, uint64_t bytes);
uint64_t perf_map_bytes(const struct perf_map *map);
bool perf_map_has_forgotten(const struct perf_map *map);

/* Takes in the complete lines, passing over malformed ones. Gives how many bytes they were. */
size_t perf_map_add(struct perf_map *map, struct cursor text);
/* The same for the lines of a file that begin from `offset` on. Gives where to go on later. */
uint64_t perf_map_read(struct perf_map *map, int fd, uint64_t offset, uint64_t end);
/* Does now the work that the next look-up would. */
void perf_map_sort(struct perf_map *map);

struct perf_map_line {
	uint64_t start, end;
	const char *name; /* lasts until the map next changes */
};

/* The last line that covers address. Its name is NULL if none does. */
struct perf_map_line perf_map_find(struct perf_map *map, uint64_t address);

static inline const char *perf_map_lookup(struct perf_map *map, uint64_t address)
{
	return perf_map_find(map, address).name;
}
