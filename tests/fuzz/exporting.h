/* Makes up samples for a binary, and writes a profile in the output formats. */
#pragma once

#include "export/export.h"
#include "fuzz.h"

/* The binary that seeds.sh made. */
static inline struct image *specimen(void)
{
	static struct image *image;

	if (!image) {
		REQUIRE(getenv("FUZZ_SEEDS"));

		auto_free char *path = must_asprintf("%s/specimen", getenv("FUZZ_SEEDS"));

		REQUIRE(!failed(image_open(path, NULL, NULL, &image)));
	}
	return image;
}

/* Samples all over the start of the image's code, each called from the one before. */
static inline struct profile *profile_all_over(const struct image *image)
{
	const struct segment *code = &image->identity.code.at[0];
	struct profile *profile = profile_new();
	uint32_t binary = profile_add_file(profile, &image->identity, "");
	uint32_t caller = 0;

	profile->recording.period = 1;
	table_intern(&profile->contexts, { .period = 1 });
	for (uint64_t inside = 0; inside < code->size && inside < 512; inside += 13) {
		uint32_t location =
			table_intern(&profile->locations, { code->offset + inside, binary });
		uint32_t node = table_intern(&profile->nodes, { caller, location });

		profile_add_sample(profile,
		                   (struct sample){ .node = node, .sums.count = 1 + inside });
		caller = table_intern(&profile->nodes, { 0, location });
	}
	return profile;
}

/* Valid or not, no input may put these on a terminal: C0 but for line feeds, DEL, C1, overrides. */
static inline void require_harmless(const struct buffer *text)
{
	const uint8_t *at = (const uint8_t *)buffer_text(text);

	for (const uint8_t *end = at + text->len; at < end; at++) {
		REQUIRE((*at >= ' ' || *at == '\n') && *at != 0x7f);
		REQUIRE(at[0] != 0xc2 || at[1] >= 0xa0);
		REQUIRE(at[0] != 0xe2 || at[1] != 0x80 || at[2] < 0xaa || at[2] > 0xae);
	}
}

static inline void export_as(const char *name, struct profile *profile, struct image *image,
                             const struct export_options *options)
{
	auto_buffer struct buffer out = { 0 };
	const struct format *format = NULL;

	REQUIRE(!failed(format_find(name, &format)));
	/* A page's own script has tabs. */
	if (!failed(export_profile(profile, format, options, image, NULL, NULL, &out)) &&
	    !format->is_binary && format->write != write_flamegraph)
		require_harmless(&out);
}

static inline void export_for_compilers(struct profile *profile, struct image *image)
{
	export_as("llvm", profile, image, &(struct export_options){ .raw_counts = false });
	export_as("gcc", profile, image,
	          &(struct export_options){ .raw_counts = true, .gcc_version = 16 });
	export_as("bolt", profile, image, &(struct export_options){ .raw_counts = false });
	export_as("autofdo", profile, image, &(struct export_options){ .raw_counts = false });
}
