#include "profile/capture/migrate.h"

#include <string.h>
#include <xxhash.h>

/*
 * In version 1, a kernel location's offset is the high 32 bits of a hash of its function's name,
 * shifted left by 16, plus its place in that function. Only that place can be recovered.
 */
static uint64_t place_in_kernel_function(const struct profile *profile,
                                         const struct location *location)
{
	const struct site *site = &profile->sites.at[location->site];
	const char *name = profile_text(profile, profile->functions.at[site->function].name);

	return location->offset - (XXH3_64bits(name, strlen(name)) >> 32 << 16);
}

static bool is_pseudo_file(const struct profile *profile, uint32_t binary, const char *path)
{
	return profile->binaries.at[binary].id_kind == ID_LOCAL &&
	       !strcmp(profile_path(profile, binary), path);
}

static struct location with_kind(const struct profile *profile, struct location location)
{
	if (profile->binaries.at[location.binary].flags & BINARY_KERNEL) {
		location.kind = LOCATION_KERNEL_FUNCTION;
		location.key_site = location.site;
		if (location.site)
			location.offset = place_in_kernel_function(profile, &location);
	} else if (is_pseudo_file(profile, location.binary, "[jit]")) {
		location.kind = LOCATION_JIT;
		location.key_site = location.site;
		location.offset = 0; /* it was a hash of the name */
	} else if (is_pseudo_file(profile, location.binary, "[anonymous]") ||
	           is_pseudo_file(profile, location.binary, "[unmapped]")) {
		location.kind = LOCATION_ANONYMOUS;
	}
	return location;
}

struct error *migrate_from_version_1(struct profile *profile)
{
	__auto_type old = profile->locations;

	table_init(&profile->locations, site);
	vec_each (location, &old)
		table_intern(&profile->locations, with_kind(profile, *location));

	/* Nodes and edges refer to locations by index, so no two of them may have become one. */
	bool is_one_to_one = profile->locations.len == old.len;

	table_free(&old);
	vec_each (sample, &profile->samples)
		sample->sums.value =
			sample->sums.count * profile->contexts.at[sample->context].period;
	return is_one_to_one ? NULL : error_new("the capture is damaged: a location is repeated");
}
