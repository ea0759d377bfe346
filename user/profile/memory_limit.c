#include "profile/memory_limit.h"

#include "base/units.h"
#include "profile/shorten.h"

void profile_enforce_limit(struct profile *profile, uint64_t limit, struct notes *notes)
{
	size_t bytes = profile_bytes(profile);

	/*
	 * A profile that could not be brought under the limit is tried again only once it has grown
	 * by a third, or every addition would pay for a futile pass.
	 */
	if (bytes <= limit || bytes <= profile->shortened_bytes / 3 * 4)
		return;
	if (profile_pool_edges(profile))
		notes_add(notes,
		          "the profile reached the memory limit of %s, so its branches and traces "
		          "lost their process ids; --memory-limit raises it",
		          format_size(limit).text);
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
