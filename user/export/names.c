#include "export/names.h"

#include "base/units.h"
#include "symbolize/build_store.h"
#include "symbolize/source_lines.h"

#define HOT_PERCENT 2

/* Gives how many of the profile's builds the store has. */
static size_t name_from_store(struct profile *profile, const struct build_store *store,
                              const struct debug_search *search, struct notes *notes)
{
	size_t found = 0;

	for (uint32_t i = 0; i < profile->binaries.len; i++) {
		const char *id = profile_text(profile, profile->binaries.at[i].id);
		AUTO(image) image = build_store_find_names(store, id, search, notes);

		found += image && !failed(profile_symbolize_image(profile, image, notes));
	}
	return found;
}

static size_t name_profile(struct profile *profile, const struct export_options *options,
                           const struct build_store *store, struct notes *notes)
{
	size_t found = store ? name_from_store(profile, store, &options->search, notes) : 0;

	vec_each (image, &options->binaries) /* it may be of the other profile */
		error_free(profile_symbolize_image(profile, *image, notes));
	profile_symbolize_by_id(profile, &options->search, notes);
	return found;
}

static void note_missing(const struct profile *profile, const struct build_store *store,
                         const char *folder, struct notes *notes)
{
	auto_free double *unnamed = must_calloc(profile->binaries.len, sizeof(*unnamed));
	double all = 0;

	vec_each (sample, &profile->samples) {
		const struct location *leaf = profile_leaf(profile, sample);
		double weight = sample_weight(profile, sample, false);

		unnamed[leaf->binary] += !leaf->site && leaf->kind == LOCATION_NATIVE ? weight : 0;
		all += weight;
	}
	for (uint32_t i = 0; i < profile->binaries.len; i++) {
		const char *id = profile_text(profile, profile->binaries.at[i].id);

		if (percent(unnamed[i], all) >= HOT_PERCENT &&
		    profile->binaries.at[i].id_kind != ID_LOCAL && !build_store_has(store, id))
			notes_add(
				notes,
				"%.1f%% of the samples have no name, since %s (build %.12s) is not "
				"in %s",
				percent(unnamed[i], all), profile_path(profile, i), id, folder);
	}
}

struct error *names_improve(struct profile *profile, struct profile *base,
                            const struct export_options *options, struct notes *notes)
{
	AUTO(build_store) store = NULL;

	TRY(given_check(&options->binaries, profile, base, notes));
	if (options->binary_dir)
		TRY(build_store_open(options->binary_dir, &store));

	size_t found = name_profile(profile, options, store, notes);

	if (base)
		found += name_profile(base, options, store, notes);
	if (store && !found)
		notes_add(notes, STORE_HAS_NO_BUILD, options->binary_dir);
	else if (store)
		note_missing(profile, store, options->binary_dir, notes);
	return NULL;
}
