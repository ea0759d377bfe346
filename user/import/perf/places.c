#include "import/perf/places.h"

#define CACHE_BITS 16

/* What a recent address came to. A newer entry takes the place of an older one. */
struct cached_place {
	uint64_t address, version;
	uint32_t place;
};

void places_init(struct places *places, const struct machine *machine)
{
	places->machine = machine;
	places->cache = must_calloc(1 << CACHE_BITS, sizeof(*places->cache));
	table_init_set(&places->all);
	table_intern(&places->all, { .dso = DSO_UNMAPPED });
}

void places_free(struct places *places)
{
	table_free(&places->all);
	free(places->cache);
}

uint32_t places_find(struct places *places, const struct address_space *space, uint64_t address)
{
	uint64_t version = space_version(space);
	struct cached_place *cached =
		&places->cache[(address + (version << 20)) * 0x9e3779b97f4a7c15 >>
	                       (64 - CACHE_BITS)];

	if (cached->address == address && cached->version == version)
		return cached->place;

	const struct mapping *mapping = space_find(space, address);

	*cached = (struct cached_place){ .address = address, .version = version };
	if (mapping)
		cached->place = table_intern(&places->all,
		                             { .offset = address - mapping->start + mapping->offset,
		                               .dso = mapping->dso });
	return cached->place;
}

uint32_t places_find_by_mode(struct places *places, const struct address_space *user, uint16_t mode,
                             uint64_t address)
{
	if (mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN)
		return places_find(places, user, address);
	if (mode != PERF_RECORD_MISC_KERNEL)
		return table_intern(&places->all, { .dso = DSO_GUEST });

	uint32_t place = places_find(places, places->machine->kernel, address);

	return place != UNMAPPED_PLACE ? place
	                               : table_intern(&places->all, { .dso = DSO_UNKNOWN_KERNEL });
}
