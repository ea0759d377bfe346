#include "export/next_build.h"

#include "base/text.h"
#include "base/units.h"
#include "fdo/hashed_names.h"

#define MAX_EXAMPLES 3
#define NAME_COLUMNS 80

struct weighted_name {
	double weight;
	const char *name;
};
typedef VEC(struct weighted_name) weighted_names;

struct error *next_build_open(const struct export_job *job, struct line_profile *profile)
{
	if (!job->options->next_builds.len)
		return NULL;
	profile->renamer = renamer_new();
	vec_each (path, &job->options->next_builds) {
		AUTO(image) image = NULL;

		TRY(error_about("--for",
		                image_open(*path, &job->options->search, job->notes, &image)));
		TRY(error_about("--for", renamer_add_next(profile->renamer, image, job->notes)));
	}
	/* A build that cannot be read here is of no use to the profile either, which says so. */
	vec_each (build, &job->builds)
		error_free(renamer_add_profiled(profile->renamer, build->image, job->notes));
	return NULL;
}

static int compare_by_falling_weight(const void *left, const void *right)
{
	const struct weighted_name *a = left, *b = right;

	return COMPARE(b->weight, a->weight);
}

/* "N functions, with P% of the counts". Free it. */
static char *describe(const weighted_names *names, double all)
{
	double weight = 0;

	vec_each (name, names)
		weight += name->weight;
	return must_asprintf("%zu function%s, with %.1f%% of the counts", names->len,
	                     names->len == 1 ? "" : "s", percent(weight, all));
}

static void note_left(weighted_names *names, double all, const char *why, struct notes *notes)
{
	auto_buffer struct buffer examples = { 0 };
	auto_free char *amount = describe(names, all);

	vec_sort(names, compare_by_falling_weight);
	for (size_t i = 0; i < names->len && i < MAX_EXAMPLES; i++) {
		auto_free char *name = name_for_display(names->at[i].name);

		buffer_puts(&examples, i ? ", " : "");
		text_add_fitted(&examples, name, NAME_COLUMNS);
	}
	if (names->len)
		notes_add(notes, "--for could not rename %s, %s: %s%s", amount, why, examples.data,
		          names->len > MAX_EXAMPLES ? ", ..." : "");
}

void next_build_report(const struct export_job *job, const struct line_profile *profile)
{
	if (!profile->renamer)
		return;

	auto_free double *weights = must_calloc(profile->names.rows.len, sizeof(*weights));
	weighted_names by_outcome[RENAME_OUTCOMES] = { 0 };
	double all = 0;

	vec_each (line, &profile->lines) {
		weights[profile->instances.at[line->instance].function.name] += (double)line->count;
		all += (double)line->count;
	}
	for (uint32_t i = 1; i < profile->names.rows.len; i++) {
		const char *name = strings_get(&profile->names, i);
		weighted_names *list = &by_outcome[renamer_outcome(profile->renamer, name)];

		vec_push(list, { .weight = weights[i], .name = name });
	}

	auto_free char *renamed = describe(&by_outcome[RENAME_DONE], all);

	notes_add(job->notes, "--for renamed %s", renamed);
	note_left(&by_outcome[RENAME_AMBIGUOUS], all,
	          "since it is ambiguous which is which in the next build", job->notes);
	note_left(&by_outcome[RENAME_ABSENT], all, "for which the next build has no match",
	          job->notes);
	for (size_t i = 0; i < RENAME_OUTCOMES; i++)
		vec_free(&by_outcome[i]);
}
