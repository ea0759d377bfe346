/* The names that a runtime gives its generated code, as lines of "ADDRESS SIZE NAME" in hex. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/units.h"

#define MAX_PERF_MAP_SIZE (256 * MIB)

struct perf_map;

struct perf_map *perf_map_new(void);
void perf_map_free(struct perf_map *map);
DEFINE_AUTO(perf_map, perf_map_free)

/* Takes in the complete lines, passing over malformed ones. Gives how many bytes they were. */
size_t perf_map_add(struct perf_map *map, struct cursor text);
/* The same for a file, from an offset on. Gives the offset at which to go on later. */
uint64_t perf_map_read(struct perf_map *map, int fd, uint64_t offset);
/* The last name given to address, or NULL. It lasts until the next perf_map_add. */
const char *perf_map_lookup(struct perf_map *map, uint64_t address);
