/* The code that a process, or the kernel, has mapped. A child shares its parent's until one
 * changes. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* in the DSO, of `start` */
	uint32_t dso;
};

struct address_space {
	VEC(struct mapping) mappings; /* by rising address; none overlap */
	uint64_t version;             /* no other set of mappings has had it */
	size_t users;
};

/* What all address spaces of a recording share. */
struct space_pool {
	uint64_t last_version;
	size_t mappings;
};

/* NULL is an empty space. The mapping replaces the parts of others that it overlaps. */
struct error *space_map(struct space_pool *pool, struct address_space **space,
                        struct mapping mapping);
struct address_space *space_share(struct address_space *space);
/* Sets *space to NULL. */
void space_release(struct space_pool *pool, struct address_space **space);
/* NULL if nothing is mapped there. */
const struct mapping *space_find(const struct address_space *space, uint64_t address);

static inline uint64_t space_version(const struct address_space *space)
{
	return space ? space->version : 0;
}
