/* Hashes of what a profile's rows say, whatever their indexes. They order rows alike everywhere. */
#pragma once

#include "profile/profile.h"

uint64_t digest_mix(uint64_t digest, uint64_t word);
uint64_t digest_string(const struct profile *profile, uint32_t string);
uint64_t digest_site(const struct profile *profile, uint32_t site);
uint64_t digest_location(const struct profile *profile, uint32_t location);
uint64_t digest_type(const struct profile *profile, uint32_t type);
uint64_t digest_context(const struct profile *profile, uint32_t context);
