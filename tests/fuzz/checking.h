/* Checks a profile that a parser gave against the specimen, through to both reports. */
#pragma once

#include "exporting.h"
#include "import/compiler_profile.h"
#include "report/match.h"

static inline void check_against_specimen(const struct line_profile *profile)
{
	struct image *image = specimen();
	struct staleness staleness;
	auto_buffer struct buffer out = { 0 };

	if (!failed(staleness_measure(&staleness, profile,
	                              &(struct image_span){ .at = &image, .len = 1 }, NULL))) {
		const struct match_report report = { .staleness = &staleness };
		double sum = staleness.applied;

		for (size_t i = 0; i < LOSS_KINDS; i++)
			sum += staleness.lost[i];
		REQUIRE(sum > staleness.weight * 0.999 && sum < staleness.weight * 1.001);
		match_write_text(&report, &out);
		match_write_json(&report, &out);
		require_harmless(&out);
	}
	staleness_free(&staleness);
}
