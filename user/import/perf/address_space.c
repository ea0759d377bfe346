#include "import/perf/address_space.h"

#include <string.h>

/* `perf inject --jit` gives each generated function a mapping of its own. */
#define MAX_MAPPINGS (1U << 20)
#define MAX_POOL_MAPPINGS (16U << 20)

struct address_space *space_share(struct address_space *space)
{
	if (space)
		space->users++;
	return space;
}

void space_release(struct space_pool *pool, struct address_space **space)
{
	struct address_space *released = take(*space);

	if (!released || --released->users)
		return;
	pool->mappings -= released->mappings.len;
	vec_free(&released->mappings);
	free(released);
}

/* Gives *space a copy that no other process shares. */
static struct address_space *make_private(struct space_pool *pool, struct address_space **space)
{
	if (*space && (*space)->users == 1)
		return *space;

	struct address_space *copy = must_calloc(1, sizeof(*copy));

	copy->users = 1;
	if (*space)
		vec_each (mapping, &(*space)->mappings)
			vec_push(&copy->mappings, *mapping);
	pool->mappings += copy->mappings.len;
	space_release(pool, space);
	return *space = copy;
}

/* Puts `count` mappings in the place of those from `first` up to `after`. */
static void splice(struct address_space *space, size_t first, size_t after,
                   const struct mapping *parts, size_t count)
{
	size_t later = space->mappings.len - after, total = first + count + later;

	while (space->mappings.len < total)
		vec_push(&space->mappings, { 0 });
	memmove(space->mappings.at + first + count, space->mappings.at + after,
	        later * sizeof(*parts));
	memcpy(space->mappings.at + first, parts, count * sizeof(*parts));
	space->mappings.len = total;
}

struct error *space_map(struct space_pool *pool, struct address_space **shared,
                        struct mapping mapping)
{
	if (mapping.end <= mapping.start)
		return NULL;

	struct address_space *space = make_private(pool, shared);
	const struct mapping *all = space->mappings.at;
	const struct mapping *below = vec_floor(&space->mappings, mapping.start);
	size_t first = !below ? 0 : (size_t)(below - all) + (below->end <= mapping.start);
	size_t after = first, count = 0, before = space->mappings.len;
	struct mapping parts[3];

	if (before >= MAX_MAPPINGS || pool->mappings >= MAX_POOL_MAPPINGS)
		return error_new("a process has over %u mappings of code, or all together over %u, "
		                 "which is the limit",
		                 MAX_MAPPINGS, MAX_POOL_MAPPINGS);
	while (after < before && all[after].start < mapping.end)
		after++;
	if (first < after && all[first].start < mapping.start) {
		parts[count] = all[first];
		parts[count++].end = mapping.start;
	}
	parts[count++] = mapping;
	if (first < after && all[after - 1].end > mapping.end) {
		parts[count] = all[after - 1];
		parts[count].offset += mapping.end - parts[count].start;
		parts[count++].start = mapping.end;
	}
	splice(space, first, after, parts, count);
	pool->mappings += space->mappings.len - before;
	space->version = ++pool->last_version;
	return NULL;
}

const struct mapping *space_find(const struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = space ? vec_floor(&space->mappings, address) : NULL;

	return mapping && address < mapping->end ? mapping : NULL;
}
