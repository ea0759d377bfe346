#include "export/layouts.h"

#include <string.h>

#include "profile/query/merge.h"
#include "symbolize/build_store.h"

static bool lacks_layout(const struct binary *binary)
{
	return binary->id_kind == ID_BUILD && !binary->code_size &&
	       !(binary->flags & BINARY_KERNEL);
}

/* False if the image, which may be NULL, is no help. A separate debug file has other offsets. */
static bool take_layout(struct profile *profile, struct binary *binary, const struct image *image)
{
	if (!image || strcmp(image->identity.id, profile_text(profile, binary->id)) != 0 ||
	    !given_has_code(image))
		return false;
	binary->code_size = image->identity.code_size;
	binary->machine = image->identity.machine;
	binary->base_address = image->identity.base_address;
	vec_each (segment, &image->identity.code)
		table_intern(&profile->segments,
		             { .binary = binary - profile->binaries.at, .segment = *segment });
	return true;
}

/* A binary's size is part of its key. A copy indexes the rows anew, and joins those now equal. */
static struct error *rebuild(struct profile *profile)
{
	AUTO(profile) copy = profile_new();
	struct profile stale = *profile;
	/* Only a merge for a compiler carries the outer callers over. */
	struct filter as_read = { .code_only = profile->outer_callers.len > 0 };

	TRY(profile_merge(copy, profile, &as_read));
	*profile = *copy;
	*copy = stale;
	return NULL;
}

struct error *layouts_complete(struct profile *profile, const struct export_options *options)
{
	AUTO(build_store) store = NULL;
	bool has_changed = false;

	vec_each (binary, &profile->binaries) {
		vec_each (image, &options->binaries)
			has_changed |= lacks_layout(binary) && take_layout(profile, binary, *image);
		if (!lacks_layout(binary) || !options->binary_dir)
			continue;
		if (!store)
			TRY(build_store_open(options->binary_dir, &store));

		AUTO(image)
		stored = build_store_find_names(store, profile_text(profile, binary->id),
		                                &options->search, NULL);

		has_changed |= take_layout(profile, binary, stored);
	}
	return has_changed ? rebuild(profile) : NULL;
}
