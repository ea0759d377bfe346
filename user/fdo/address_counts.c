#include "fdo/address_counts.h"

#include <math.h>

#include "profile/measure.h"

void address_counts_collect(struct address_counts *counts, const struct profile *profile,
                            uint32_t binary, bool real_time)
{
	auto_free double *weights = must_calloc(profile->locations.len, sizeof(*weights));
	auto_vec segment_list segments = { 0 };

	*counts = (struct address_counts){ 0 };
	profile_list_segments(profile, binary, &segments);
	vec_each (sample, &profile->samples)
		weights[profile->nodes.at[sample->node].location] +=
			sample_weight(profile, sample, real_time);
	for (uint32_t i = 0; i < profile->locations.len; i++) {
		const struct location *location = &profile->locations.at[i];
		struct address_count row = { .offset = location->offset,
			                     .count = llround(weights[i]) };

		counts->in_profile += row.count;
		if (location->binary == binary && row.count &&
		    segments_translate(segments.at, segments.len, row.offset, &row.address)) {
			vec_push(&counts->rows, row);
			counts->in_binary += row.count;
		}
	}
	vec_sort(&counts->rows, compare_leading_u64);
}

void address_counts_free(struct address_counts *counts)
{
	vec_free(&counts->rows);
}
