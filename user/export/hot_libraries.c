#include "export/hot_libraries.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define HOT_PERCENT 2
#define HOT_RUNTIME_PERCENT 10
#define MAX_NAMED 8
/* A program's name of this length or more may have been cut short, as the kernel cuts a comm. */
#define MIN_CUT_NAME 15

/* The builds that have one file name. */
struct library {
	uint32_t name;
	uint32_t hottest; /* a binary */
	double weight;
};

typedef TABLE(struct library) library_table;

/* Those that come with the compiler or the system, which a service does not build. */
static bool is_runtime(const char *name)
{
	static const char *const patterns[] = {
		"libc[.-]*",     "libm[.-]*", "libmvec[.-]*", "libpthread[.-]*", "libdl[.-]*",
		"librt[.-]*",    "ld-*.so*",  "libstdc++.*",  "libc++.*",        "libc++abi.*",
		"libgcc_s[.-]*", "libgomp.*", "libomp.*",     "libatomic.*",     "\\[vdso]",
	};

	for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
		if (!fnmatch(patterns[i], name, 0))
			return true;
	return false;
}

/*
 * By binary: those whose processes count. A library may serve other programs too, so it counts only
 * if no executable was chosen.
 */
static bool *mark_anchors(const struct profile *profile, const enum binary_choice *choices)
{
	bool *is_anchor = must_calloc(profile->binaries.len, sizeof(bool)), has_program = false;

	for (uint32_t i = 0; i < profile->binaries.len; i++)
		has_program |= choices[i] == BINARY_CHOSEN &&
		               (profile->binaries.at[i].flags & BINARY_EXECUTABLE);
	for (uint32_t i = 0; i < profile->binaries.len; i++) {
		uint32_t flags = profile->binaries.at[i].flags;

		is_anchor[i] = choices[i] == BINARY_CHOSEN && !(flags & BINARY_KERNEL) &&
		               (!has_program || (flags & BINARY_EXECUTABLE));
	}
	return is_anchor;
}

static bool is_named_after(const char *program, const char *path)
{
	size_t length = strlen(program);

	return length < MIN_CUT_NAME ? !strcmp(program, path_base(path))
	                             : !strncmp(program, path_base(path), length);
}

/* By string: the names of the programs whose processes count. */
static bool *mark_programs(const struct profile *profile, const enum binary_choice *choices)
{
	auto_free bool *is_anchor = mark_anchors(profile, choices);
	bool *is_wanted = must_calloc(profile->strings.rows.len, sizeof(bool));

	vec_each (sample, &profile->samples)
		if (is_anchor[profile_leaf(profile, sample)->binary])
			is_wanted[profile->contexts.at[sample->context].program] = true;
	/* A program that only calls its libraries has no samples, and is known by its name. */
	for (uint32_t i = 0; i < profile->binaries.len; i++)
		for (size_t j = 0; is_anchor[i] && j < profile->contexts.len; j++) {
			uint32_t program = profile->contexts.at[j].program;

			is_wanted[program] |= is_named_after(profile_text(profile, program),
			                                     profile_path(profile, i));
		}
	return is_wanted;
}

/* Fills weights, by binary, with the samples of the processes that count. Gives their sum. */
static double weigh_binaries(const struct export_job *job, const enum binary_choice *choices,
                             double *weights)
{
	const struct profile *profile = job->profile;
	auto_free bool *is_wanted = mark_programs(profile, choices);
	double all = 0;

	vec_each (sample, &profile->samples) {
		if (!is_wanted[profile->contexts.at[sample->context].program])
			continue;

		double weight = sample_weight(profile, sample, job->options->view.real_time);

		weights[profile_leaf(profile, sample)->binary] += weight;
		all += weight;
	}
	return all;
}

static int compare_libraries(const void *left, const void *right)
{
	const struct library *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->name, b->name);
}

/* Leaves the table sorted, the hottest first, and so no longer fit for look-ups. */
static void sum_by_name(const struct profile *profile, const enum binary_choice *choices,
                        const double *weights, library_table *libraries)
{
	struct strings names;

	strings_init(&names);
	for (uint32_t i = 0; i < profile->binaries.len; i++) {
		const struct binary *binary = &profile->binaries.at[i];

		if (choices[i] != BINARY_PASSED_OVER || binary->id_kind == ID_LOCAL ||
		    (binary->flags & BINARY_KERNEL))
			continue;

		uint32_t name = strings_intern(&names, path_base(profile_path(profile, i)));
		struct library *library = table_row(libraries, { .name = name, .hottest = i });

		library->weight += weights[i];
		library->hottest = weights[i] > weights[library->hottest] ? i : library->hottest;
	}
	strings_free(&names);
	vec_sort(libraries, compare_libraries);
}

static void note_library(const struct export_job *job, uint32_t binary, double share)
{
	const struct profile *profile = job->profile;
	const char *folder = job->options->binary_dir;

	notes_add(job->notes,
	          "%.1f%% of the processes' samples are in %s (build %.12s), which %s%s", share,
	          profile_path(profile, binary),
	          profile_text(profile, profile->binaries.at[binary].id),
	          folder ? "is not in " : "the profile leaves out", folder ? folder : "");
}

static void note_remedy(const struct export_job *job, const struct format *format)
{
	if (job->options->binary_dir)
		notes_add(job->notes, "to include a library, copy its builds into %s",
		          job->options->binary_dir);
	else if (format->options & TAKES_BINARY_DIR)
		notes_add(job->notes, "to include a library, give --binary once for the program "
		                      "and once for each library");
	else
		notes_add(job->notes, "a library needs a file of its own: export again, with "
		                      "--binary LIBRARY");
}

void hot_libraries_note(const struct export_job *job, const struct format *format,
                        const enum binary_choice *choices)
{
	const struct profile *profile = job->profile;
	auto_free double *weights = must_calloc(profile->binaries.len, sizeof(*weights));
	double all = weigh_binaries(job, choices, weights), in_runtime = 0, in_unnamed = 0;
	const char *hottest_runtime = NULL;
	size_t hot = 0;
	library_table libraries;

	table_init(&libraries, hottest);
	sum_by_name(profile, choices, weights, &libraries);
	vec_each (library, &libraries) {
		const char *name = path_base(profile_path(profile, library->hottest));
		double share = percent(library->weight, all);

		if (is_runtime(name)) {
			hottest_runtime = hottest_runtime ? hottest_runtime : name;
			in_runtime += share;
		} else if (share >= HOT_PERCENT && hot < MAX_NAMED) {
			note_library(job, library->hottest, share);
			hot++;
		} else {
			in_unnamed += share;
		}
	}
	table_free(&libraries);
	if (in_unnamed >= 2 * HOT_PERCENT)
		notes_add(job->notes,
		          "%.1f%% of the processes' samples are in smaller libraries that are left "
		          "out; `tallyprof report --by binary` lists them",
		          in_unnamed);
	if (hot)
		note_remedy(job, format);
	if (in_runtime >= HOT_RUNTIME_PERCENT)
		notes_add(job->notes, "%.1f%% of the processes' samples are in %s and the like",
		          in_runtime, hottest_runtime);
}
