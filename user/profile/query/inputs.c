#include "profile/query/inputs.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "profile/capture/capture.h"
#include "profile/query/merge.h"
#include "profile/totals.h"
#include "profile/windows.h"

#define MAX_NAMED 10

struct input {
	char *path;
	struct capture_extent extent;
	struct profile *already_read; /* what cannot be read twice */
};

struct reading {
	const struct input_options *options;
	struct notes *notes;
	VEC(struct input) inputs;
	struct window_ledger *ledger;
	struct profile *total;
	size_t contained, damaged, straddling;
};

static void reading_free(struct reading *reading)
{
	vec_each (input, &reading->inputs) {
		free(input->path);
		profile_free(input->already_read);
	}
	vec_free(&reading->inputs);
	window_ledger_free(reading->ledger);
	profile_free(reading->total);
}

static struct error *read_input(const struct reading *reading, const char *path,
                                struct profile **out)
{
	const struct input_options *options = reading->options;

	return options->read(options->context, path, out);
}

static struct error *list_directory(struct reading *reading, char *path)
{
	char *roots[] = { path, NULL };
	FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	struct error *err = NULL;
	size_t before = reading->inputs.len;

	if (!tree)
		return error_os(errno, "read %s", path);
	for (FTSENT *entry; !err && (entry = fts_read(tree));) {
		const char *suffix = strrchr(entry->fts_name, '.');

		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
			err = error_os(entry->fts_errno, "read %s", entry->fts_path);
		else if (entry->fts_info == FTS_F && suffix && !strcmp(suffix, ".tally"))
			vec_push(&reading->inputs, { .path = must_strdup(entry->fts_path),
			                             .extent = capture_peek(entry->fts_path) });
	}
	fts_close(tree);
	return err || reading->inputs.len > before ? err
	                                           : error_new("%s holds no *.tally files", path);
}

static struct error *list_path(struct reading *reading, char *path)
{
	struct stat status = { 0 };
	struct profile *already_read = NULL;

	if (strcmp(path, "-") != 0 && stat(path, &status))
		return error_os(errno, "%s", path);
	if (S_ISDIR(status.st_mode))
		return list_directory(reading, path);
	if (S_ISREG(status.st_mode)) {
		vec_push(&reading->inputs,
		         { .path = must_strdup(path), .extent = capture_peek(path) });
		return NULL;
	}
	TRY(read_input(reading, path, &already_read));
	vec_push(&reading->inputs, { .path = must_strdup(path),
	                             .extent = { .windows = profile_count_windows(already_read),
	                                         .samples = profile_totals(already_read).samples },
	                             .already_read = already_read });
	return NULL;
}

/* Orders the inputs so that a sum comes before any of the windows that it may contain. */
static int compare_inputs(const void *left, const void *right)
{
	const struct input *a = left, *b = right;

	if (a->extent.windows != b->extent.windows)
		return COMPARE(b->extent.windows, a->extent.windows);
	return a->extent.samples != b->extent.samples
	               ? COMPARE(b->extent.samples, a->extent.samples)
	               : strcmp(a->path, b->path);
}

static struct error *check_load(const struct filter *filter, const struct profile *profile)
{
	vec_each (sample, &profile->samples)
		if (sample->type == EVENT_SAMPLE_TYPE && !sample->running &&
		    (filter->min_load || filter->skip_init))
			return error_new("it does not keep samples apart by load, which --load and "
			                 "--skip-init need; "
			                 "record again, without --no-load or a compiler format");
	return NULL;
}

static void note_other_types(const struct reading *reading, const struct profile *profile)
{
	for (uint32_t i = EVENT_SAMPLE_TYPE + 1; i < profile->sample_types.len; i++)
		notes_add(
			reading->notes,
			"left out the samples of type '%s', which this tallyprof can merge but not "
			"show; use a newer one",
			profile_text(profile, profile->sample_types.at[i].name));
}

static struct error *add_profile(struct reading *reading, uint32_t index,
                                 const struct profile *profile)
{
	const struct filter *filter = &reading->options->filter;
	const struct recording *recording = &profile->recording;
	uint32_t holder = 0;

	if (!filter_keeps_time(filter, recording))
		return NULL;

	enum windows_verdict verdict =
		window_ledger_enter(reading->ledger, profile, index, &holder);

	if (verdict == WINDOWS_OVERLAP)
		return error_new("it has some windows in common with %s, but not all of its "
		                 "samples, so a sum "
		                 "would count some twice; leave one of them out",
		                 reading->inputs.at[holder].path);
	if (verdict == WINDOWS_CONTAINED) {
		if (!reading->contained++)
			notes_add(reading->notes, "skipped %s, whose samples are in %s",
			          reading->inputs.at[index].path, reading->inputs.at[holder].path);
		return NULL;
	}
	reading->straddling += recording->start_ns < filter->since_ns ||
	                       (filter->until_ns && recording->end_ns > filter->until_ns);
	TRY(check_load(filter, profile));
	if (filter->event_only)
		note_other_types(reading, profile);
	return profile_merge(reading->total, profile, filter);
}

static struct error *add_input(struct reading *reading, uint32_t index)
{
	struct input *input = &reading->inputs.at[index];
	AUTO(profile) profile = take(input->already_read);
	AUTO(error) err = profile ? NULL : read_input(reading, input->path, &profile);

	if (!err) {
		err = add_profile(reading, index, profile);
		return err ? error_wrap(take(err), "%s", input->path) : NULL;
	}
	if (!reading->options->skip_damaged)
		return reading->inputs.len > 1
		               ? error_advise(take(err), "--skip-damaged goes on without it")
		               : take(err);
	if (reading->damaged++ < MAX_NAMED)
		notes_add(reading->notes, "skipped %s", err->message);
	return NULL;
}

static struct error *conclude(const struct reading *reading)
{
	const struct recording *recording = &reading->total->recording;

	if (reading->contained > 1)
		notes_add(reading->notes, "skipped %zu more that other inputs contain",
		          reading->contained - 1);
	if (reading->damaged > MAX_NAMED)
		notes_add(reading->notes, "skipped %zu damaged inputs in all", reading->damaged);
	if (reading->straddling)
		notes_add(reading->notes,
		          "%zu of the inputs reach outside --since and --until, and count whole",
		          reading->straddling);
	if (reading->damaged == reading->inputs.len)
		return error_new("none of the inputs could be read");
	if (!recording->period)
		return error_new("no input was recorded between --since and --until; `tallyprof "
		                 "info` shows a capture's time");
	if (recording->filtered && !reading->total->samples.len)
		return error_new("the filters leave none of the %" PRIu64 " samples; %s",
		                 recording->filtered,
		                 reading->options->filter.skip_init
		                         ? "--skip-init keeps nothing of a process that never ran "
		                           "on two CPUs"
		                         : "`tallyprof report --by ...` shows what there is");
	return NULL;
}

struct error *inputs_read(char *const *paths, size_t count, const struct input_options *options,
                          struct notes *notes, struct profile **out)
{
	__attribute__((cleanup(reading_free))) struct reading reading = {
		.options = options,
		.notes = notes,
		.ledger = window_ledger_new(),
		.total = profile_new(),
	};

	for (size_t i = 0; i < count; i++)
		TRY(list_path(&reading, paths[i]));
	vec_sort(&reading.inputs, compare_inputs);
	for (size_t i = 0; i < reading.inputs.len; i++) {
		if (options->show_progress)
			options->show_progress(options->context, i, reading.inputs.len);
		TRY(add_input(&reading, i));
	}
	TRY(conclude(&reading));
	*out = take(reading.total);
	return NULL;
}
