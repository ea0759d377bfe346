/* Turns run-time addresses into places in DSOs, which mean the same in every process. */
#pragma once

#include "import/perf/machine.h"

struct place {
	uint64_t offset;
	uint64_t dso;
};

/* The place of every address at which no code is mapped. */
#define UNMAPPED_PLACE 0

struct places {
	const struct machine *machine;
	TABLE(struct place) all;
	struct cached_place *cache;
};

void places_init(struct places *places, const struct machine *machine);
void places_free(struct places *places);
/* Each gives a row of `all`, which it adds if it is new. */
uint32_t places_find(struct places *places, const struct address_space *space, uint64_t address);
/* mode is PERF_RECORD_MISC_USER or the like, and says whether `user` is the space to look in. */
uint32_t places_find_by_mode(struct places *places, const struct address_space *user, uint16_t mode,
                             uint64_t address);
