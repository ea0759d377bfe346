#include "export/go_pgo.h"

#include <string.h>

#include "base/units.h"
#include "elf/go_table.h"
#include "profile/query/measure.h"
#include "symbolize/source_lines.h"

/* A whole host has Go daemons that nobody is about to rebuild. */
#define LEAST_PERCENT_TO_NOTE 1

/* What the names of one binary's locations show. */
struct naming {
	bool is_go;
	size_t locations, with_start_line;
	double weight; /* of the samples whose leaf is there */
};

/* By binary. Free it. */
static struct naming *survey(const struct profile *profile)
{
	struct naming *namings = must_calloc(profile->binaries.len, sizeof(*namings));

	vec_each (location, &profile->locations) {
		if (!location->site || location->kind != LOCATION_NATIVE)
			continue;

		const struct function *function =
			&profile->functions.at[profile->sites.at[location->site].function];
		const char *name = profile_text(profile, function->name);
		struct naming *naming = &namings[location->binary];

		naming->is_go |= go_name_marks_a_program(name);
		/* The C code that cgo links in has no package in its names, and needs no lines. */
		naming->locations += strchr(name, '.') != NULL;
		naming->with_start_line += strchr(name, '.') && function->start_line;
	}
	vec_each (sample, &profile->samples)
		namings[profile_leaf(profile, sample)->binary].weight +=
			sample_weight(profile, sample, false);
	return namings;
}

/* False if that build is no longer where it ran. */
static bool name_from_own_file(struct profile *profile, uint32_t binary, struct notes *notes)
{
	AUTO(image) image = NULL;

	return !failed(image_open(profile_path(profile, binary), NULL, NULL, &image)) &&
	       profile_find_file(profile, &image->identity) == binary &&
	       !failed(profile_symbolize_image(profile, image, notes));
}

void go_pgo_add_lines(struct profile *profile, struct notes *notes)
{
	auto_free struct naming *before = survey(profile);
	auto_free bool *was_read = must_calloc(profile->binaries.len, sizeof(bool));
	double all = 0;

	for (uint32_t i = 0; i < profile->binaries.len; i++) {
		all += before[i].weight;
		if (before[i].is_go && before[i].with_start_line < before[i].locations)
			was_read[i] = name_from_own_file(profile, i, notes);
	}

	auto_free struct naming *after = survey(profile);

	for (uint32_t i = 0; i < profile->binaries.len; i++) {
		/* A few lack one in any case, such as the functions that the linker makes. */
		bool has_enough = 10 * after[i].with_start_line >= 9 * after[i].locations;

		if (!after[i].is_go || has_enough ||
		    percent(after[i].weight, all) < LEAST_PERCENT_TO_NOTE)
			continue;
		notes_add(notes,
		          "the functions of %s (build %.12s) have no start lines, which `go build "
		          "-pgo` needs; %s",
		          profile_path(profile, i),
		          profile_text(profile, profile->binaries.at[i].id),
		          was_read[i] ? "build it with Go 1.20 or later"
		                      : "give that build with --binary FILE or --binary-dir DIR");
	}
}
