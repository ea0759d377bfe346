/* GCC's .afdo file, for -fauto-profile: version 2 up to GCC 15, and version 3 from GCC 16. */
#include <string.h>

#include "export/builds.h"
#include "export/gcc_names.h"
#include "export/next_build.h"
#include "fdo/afdo.h"
#include "fdo/listing.h"

#define MILLION 1000000

#define LAST_WITH_VECTORIZER_CRASH 12

static void add_word(struct buffer *out, uint32_t value)
{
	buffer_add_uint(out, value, 4);
}

static void add_count(struct buffer *out, uint64_t value)
{
	buffer_add_uint(out, value, 8);
}

static void add_place(struct buffer *out, struct line_key line)
{
	add_word(out, line.offset << 16 | (line.discriminator & 0xffff));
}

static void add_string(struct buffer *out, const char *text)
{
	add_word(out, strlen(text) + 1);
	buffer_add(out, text, strlen(text) + 1);
}

static void write_instance(const struct line_profile *profile, const struct gcc_names *names,
                           const struct listing *listing, uint32_t instance, struct buffer *out)
{
	const struct instance *own = &profile->instances.at[instance];
	struct listed_span lines = listing_lines(listing, instance),
			   callees = listing_instances(listing, instance);

	add_word(out, own->caller == NOT_FOUND ? gcc_names_row(names, own->function)
	                                       : own->function.name);
	add_word(out, lines.len);
	add_word(out, callees.len);
	vec_each (line, &lines) {
		struct listed_span targets = listing_targets(listing, line->index);

		add_place(out, line->line);
		add_word(out, targets.len);
		add_count(out, line->count);
		vec_each (target, &targets) {
			add_word(out, AFDO_INDIRECT_CALL_HISTOGRAM);
			add_count(out, gcc_names_row(names,
			                             profile->targets.at[target->index].function));
			add_count(out, target->count);
		}
	}
	vec_each (callee, &callees) {
		add_place(out, callee->line);
		write_instance(profile, names, listing, callee->index, out);
	}
}

static void write_summary(const struct line_profile *profile, size_t functions, struct buffer *out)
{
	static const uint32_t cutoffs[] = { 10000,  100000, 200000, 300000, 400000, 500000,
		                            600000, 700000, 800000, 900000, 950000, 990000,
		                            999000, 999900, 999990, 999999 };
	auto_vec VEC(uint64_t) counts = { 0 };
	uint64_t total = 0, most_entries = 0, sum = 0;
	size_t taken = 0;

	vec_each (line, &profile->lines) {
		vec_push(&counts, line->count);
		total += line->count;
	}
	vec_each (instance, &profile->instances)
		if (instance->caller == NOT_FOUND && instance->entries > most_entries)
			most_entries = instance->entries;
	vec_sort(&counts, compare_leading_u64);

	const uint64_t fields[] = { total,        counts.len ? counts.at[counts.len - 1] : 0,
		                    most_entries, counts.len,
		                    functions,    ARRAY_LEN(cutoffs) };

	add_word(out, AFDO_TAG_SUMMARY);
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		add_count(out, fields[i]);
	for (size_t i = 0; i < ARRAY_LEN(cutoffs); i++) {
		while (taken < counts.len && (double)sum < (double)total * cutoffs[i] / MILLION)
			sum += counts.at[counts.len - ++taken];
		add_word(out, cutoffs[i]);
		add_count(out, taken ? counts.at[counts.len - taken] : 0);
		add_count(out, taken);
	}
}

/* Our file 0 is the empty string, which is not written. */
static void add_file(struct buffer *out, uint32_t file)
{
	add_word(out, file ? file - 1 : AFDO_UNKNOWN_FILE);
}

static void write_names(const struct line_profile *profile, const struct gcc_names *names,
                        bool is_version_3, struct buffer *out)
{
	add_count(out, AFDO_TAG_NAMES);
	if (is_version_3)
		add_word(out, profile->files.rows.len - 1);
	for (uint32_t i = 1; i < profile->files.rows.len; i++)
		add_string(out, strings_get(&profile->files, i));
	add_word(out, names->plain.len + names->suffixed.len);
	for (uint32_t i = 0; i < names->plain.len; i++) {
		add_string(out, strings_get(&profile->names, i));
		if (is_version_3)
			add_file(out, gcc_names_file(names, i));
	}
	/*
	 * Link-time optimization names such functions so, and GCC tells them apart by their files.
	 */
	vec_each (function, &names->suffixed) {
		auto_free char *name =
			must_asprintf("%s.lto_priv.%u",
		                      strings_get(&profile->names, function->name), function->file);

		add_string(out, name);
		add_file(out, function->file);
	}
}

/* GCC ignores the lengths of the sections. */
static void write_file(struct line_profile *profile, bool is_version_3, struct buffer *out)
{
	auto_gcc_names struct gcc_names names = { 0 };
	auto_listing struct listing listing = { 0 };

	gcc_names_init(&names, profile);
	listing_init(&listing, profile);

	struct listed_span functions = listing_instances(&listing, NOT_FOUND);

	add_word(out, AFDO_MAGIC);
	add_count(out, is_version_3 ? 3 : 2);
	if (is_version_3)
		write_summary(profile, functions.len, out);
	write_names(profile, &names, is_version_3, out);
	add_count(out, AFDO_TAG_FUNCTIONS);
	add_word(out, functions.len);
	vec_each (function, &functions) {
		add_count(out, profile->instances.at[function->index].entries);
		if (is_version_3)
			add_count(out, 0); /* when it first ran */
		write_instance(profile, &names, &listing, function->index, out);
	}
	add_count(out, AFDO_TAG_MODULES);
	add_word(out, 0);
}

/* That of the next build's GCC, if it is known, and else the newest among the profiled builds. */
static uint64_t choose_version(const struct export_job *job)
{
	uint64_t next = 0, profiled = 0;

	vec_each (path, &job->options->next_builds) {
		AUTO(image) image = NULL;

		if (!failed(image_open(*path, &job->options->search, NULL, &image)) &&
		    gcc_version_in(image) > next)
			next = gcc_version_in(image);
	}
	vec_each (build, &job->builds)
		if (gcc_version_in(build->image) > profiled)
			profiled = gcc_version_in(build->image);
	return next ?: profiled;
}

static struct error *write_gcc(const struct export_job *job, struct buffer *out)
{
	uint64_t version = job->options->gcc_version ?: choose_version(job);

	if (!version)
		return error_new("%s does not say which GCC built it; name the one that will read "
		                 "the profile with --gcc-version N",
		                 job->builds.at[0].image->path);

	AUTO(line_profile) profile = line_profile_new(dialect_of_gcc(version));

	TRY(next_build_open(job, profile));
	TRY(builds_add_lines(job, profile));
	next_build_report(job, profile);
	write_file(profile, version >= FIRST_GCC_WITH_VERSION_3, out);
	notes_add(job->notes, "the profile is for GCC %d; --gcc-version chooses another",
	          (int)version);
	if (version <= LAST_WITH_VECTORIZER_CRASH)
		notes_add(job->notes, "this GCC can crash on a profile while it vectorizes; "
		                      "-fvect-cost-model=very-cheap avoids that");
	return NULL;
}

const struct format gcc_format = {
	.name = "gcc",
	.help = "for gcc -fauto-profile",
	.default_path = "profile.afdo",
	.input = INPUT_PROGRAM,
	.options = TAKES_LEGACY_ADDRESSES | TAKES_MIN_SAMPLES | TAKES_COUNTS | TAKES_BINARY_DIR |
	           TAKES_GCC_VERSION | TAKES_FOR,
	.is_binary = true,
	.write = write_gcc,
};
