#include "fdo/namesakes.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "elf/demangle.h"
#include "fdo/coverage.h"

void namesakes_init(struct namesakes *namesakes)
{
	table_init(&namesakes->groups, first);
}

void namesakes_free(struct namesakes *namesakes)
{
	table_free(&namesakes->groups);
}

/* Each unit may reach a header by another path. */
static bool is_same_file(const char *a, const char *b)
{
	return !strcmp(a, b) || (strstr(path_base(a), ".h") && !strcmp(path_base(a), path_base(b)));
}

void namesakes_add(struct namesakes *namesakes, struct function_key key,
                   const struct compiler_function *function, uint64_t count)
{
	struct namesake_group *group =
		table_row(&namesakes->groups, { .key = key, .first = *function });
	const struct compiler_function *first = &group->first;

	group->total += count;
	if (function->file != first->file && *function->file && *first->file &&
	    (function->is_local || first->is_local) && !is_same_file(function->file, first->file))
		group->are_several = group->are_in_several_files = true;
	group->are_several |= function->start_line != first->start_line;
}

void namesakes_report(const struct namesakes *namesakes, bool is_for_gcc, struct notes *notes)
{
	const struct namesake_group *largest = NULL;
	uint64_t all = 0, shared = 0;

	vec_each (group, &namesakes->groups) {
		all += group->total;
		if (!group->are_in_several_files)
			continue;
		shared += group->total;
		largest = !largest || group->total > largest->total ? group : largest;
	}

	double share = percent((double)shared, (double)all);

	if (!largest || share < NOTEWORTHY_PERCENT)
		return;

	auto_free char *name = demangle(largest->first.name);

	notes_add(
		notes,
		"%.1f%% of the counts are in functions that share a name with one in another file, "
		"such as %s, and are summed with it; %s",
		share, name,
		is_for_gcc ? "give them different names"
			   : "build with -funique-internal-linkage-names, both times");
}
