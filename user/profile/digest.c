#include "profile/digest.h"

uint64_t digest_mix(uint64_t digest, uint64_t word)
{
	digest = ((digest << 23 | digest >> 41) + word + 1) * 0x9e3779b97f4a7c15;
	return digest ^ digest >> 31;
}

uint64_t digest_string(const struct profile *profile, uint32_t string)
{
	return profile->strings.rows.at[string].hash;
}

uint64_t digest_site(const struct profile *profile, uint32_t site)
{
	uint64_t digest = 0;

	for (; site; site = profile->sites.at[site].inlined_at) {
		const struct site *row = &profile->sites.at[site];
		const struct function *function = &profile->functions.at[row->function];

		digest = digest_mix(digest,
		                    digest_string(profile, function->name) + function->start_line);
		digest = digest_mix(digest, digest_string(profile, row->file) + row->line);
	}
	return digest;
}

uint64_t digest_location(const struct profile *profile, uint32_t location)
{
	const struct location *row = &profile->locations.at[location];
	const struct binary *binary = &profile->binaries.at[row->binary];
	uint64_t digest = digest_mix(digest_string(profile, binary->id), binary->code_size);

	digest = digest_mix(digest_mix(digest, row->kind), digest_site(profile, row->key_site));
	return digest_mix(digest, row->offset);
}

uint64_t digest_type(const struct profile *profile, uint32_t type)
{
	const struct sample_type *row = &profile->sample_types.at[type];

	if (type == EVENT_SAMPLE_TYPE)
		return 0;
	return digest_mix(digest_string(profile, row->name), digest_string(profile, row->unit));
}

uint64_t digest_context(const struct profile *profile, uint32_t context)
{
	const struct context *row = &profile->contexts.at[context];
	const uint32_t strings[] = { row->comm, row->cgroup, row->program, row->labels };
	uint64_t digest = digest_mix(digest_mix(row->period, row->pid), row->is_init);

	for (size_t i = 0; i < ARRAY_LEN(strings); i++)
		digest = digest_mix(digest, digest_string(profile, strings[i]));
	return digest;
}
