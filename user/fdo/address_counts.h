/* How many samples fell on each instruction of one binary. */
#pragma once

#include "profile/profile.h"

struct address_count {
	uint64_t address; /* link-time */
	uint64_t offset;  /* in the file */
	uint64_t count;
};

struct address_counts {
	VEC(struct address_count) rows; /* by rising address */
	uint64_t in_binary, in_profile; /* total counts */
};

void address_counts_collect(struct address_counts *counts, const struct profile *profile,
                            uint32_t binary, bool real_time);
void address_counts_free(struct address_counts *counts);
