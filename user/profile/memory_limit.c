#include "profile/memory_limit.h"

#include "base/units.h"
#include "profile/shorten.h"

/* Traces only refine what the stacks say, so they give way first. */
static void shed_traces(struct profile *profile, uint64_t limit, struct notes *notes)
{
	const char *outcome = NULL;

	if (profile_pool_traces(profile))
		outcome = "lost their process ids and thread names";
	if (profile_bytes(profile) > limit / 4 * 3 && profile_drop_traces(profile, limit / 4))
		outcome = "were dropped";
	if (outcome)
		notes_add(notes,
		          "the profile reached the memory limit of %s, so its traces so far %s; "
		          "--memory-limit raises it",
		          format_size(limit).text, outcome);
}

void profile_enforce_limit(struct profile *profile, uint64_t limit, struct notes *notes)
{
	size_t bytes = profile_bytes(profile);

	/*
	 * A profile that could not be brought under the limit is tried again only once it has grown
	 * by a third, or every addition would pay for a futile pass.
	 */
	if (bytes <= limit || bytes <= profile->shortened_bytes / 3 * 4)
		return;
	shed_traces(profile, limit, notes);
	if (profile_bytes(profile) <= limit / 4 * 3)
		return;
	notes_add(notes,
	          "the profile reached the memory limit of %s, so its coldest stacks were cut to "
	          "leaf and caller; --memory-limit raises it",
	          format_size(limit).text);
	/* Go well below the limit, so that the next addition need not do this again. */
	profile_shorten(profile, limit / 4 * 3);
	bytes = profile_bytes(profile);
	profile->shortened_bytes = bytes > limit ? bytes : 0;
	if (bytes > limit)
		notes_add(notes,
		          "leaves, callers and names alone exceed the memory limit; they are kept");
}
