/*
 * A capture's body, through to merging, reports and every format. A whole capture is mutated as its
 * body, since no change to it would pass the checksum.
 */
#include "export/report.h"
#include "exporting.h"
#include "profile/canonical.h"
#include "profile/capture.h"
#include "profile/capture_body.h"
#include "profile/merge.h"
#include "profile/shorten.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	AUTO(profile) profile = NULL;
	auto_buffer struct buffer body = { 0 };

	if (seed % 4 == 0 || failed(capture_decode(data, size, &profile)))
		return LLVMFuzzerMutate(data, size, max_size);
	capture_body_encode(profile, &body);
	size = body.len < max_size ? body.len : max_size;
	memcpy(data, body.data, size);
	return size;
}

static struct profile *load(const uint8_t *data, size_t size)
{
	AUTO(profile) profile = NULL;

	if (!failed(capture_decode(data, size, &profile)))
		return take(profile);
	profile = profile_new();
	return failed(capture_body_decode(cursor_over(data, size), profile)) ? NULL : take(profile);
}

static void require_round_trip(const struct profile *profile)
{
	auto_buffer struct buffer first = { 0 };
	auto_buffer struct buffer second = { 0 };
	AUTO(profile) copy = profile_new();

	capture_body_encode(profile, &first);
	REQUIRE(!failed(capture_body_decode(cursor_over(first.data, first.len), copy)));
	capture_body_encode(copy, &second);
	REQUIRE(first.len == second.len && !memcmp(first.data, second.data, first.len));
}

static void show(struct profile *profile, const struct profile *base, size_t choice)
{
	static const char *const formats[] = { "folded", "pprof", "flamegraph", "perfetto" };
	struct export_options options = { .view = { choice / 4 % 2, choice / 8 % 2 },
		                          .base = choice / 16 % 2 ? base : NULL };
	struct report report = { profile, options.base, options.view, .columns = 80 };
	auto_buffer struct buffer out = { 0 };

	export_as(formats[choice % 4], profile, NULL, &options);
	if (failed(export_prepare_view(profile, &options, NULL, NULL)))
		return;
	vec_push(&report.groupings, choice % BY_LOAD);
	report_write_text(&report, &out);
	report_write_json(&report, &out);
	require_harmless(&out);
	vec_free(&report.groupings);
}

/* This leaves the index of the locations stale, and so comes last. */
static void export_as_specimen(struct profile *profile)
{
	const struct segment *code = &specimen()->identity.code.at[0];
	uint32_t binary = profile_add_file(profile, &specimen()->identity, "");

	vec_each (location, &profile->locations) {
		location->binary = binary;
		location->offset = code->offset + location->offset % code->size;
	}
	export_for_compilers(profile, specimen());
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct filter filter = { .drop = DROP_PID | DROP_LOAD, .max_depth = 3 };
	AUTO(profile) profile = load(data, size);
	size_t choice = 0; /* among the views, since trying all would be slow */

	if (!profile)
		return 0;
	for (size_t i = 0; i < size; i++)
		choice += data[i];

	AUTO(profile) sum = profile_new();

	require_round_trip(profile);
	REQUIRE(!failed(profile_merge(sum, profile, NULL)));
	error_free(profile_merge(sum, profile, &filter));
	profile_shorten(sum, profile_bytes(sum) / 2);

	AUTO(profile) ordered = profile_canonical(sum);

	show(profile, ordered, choice);
	if (choice % 5 == 0)
		export_as_specimen(profile);
	return 0;
}
