/* Makes up samples for a binary, and writes a profile in the output formats. */
#pragma once

#include "export/formats.h"
#include "fuzz.h"
#include "profile/builder.h"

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
	uint32_t context = builder_add_context(profile, &(struct sampled_thread){ .period = 1 });
	uint32_t leaf_and_caller[2] = { 0 };

	profile->recording.period = 1;
	for (uint64_t inside = 0; inside < code->size && inside < 512; inside += 13) {
		leaf_and_caller[1] = leaf_and_caller[0];
		leaf_and_caller[0] = table_intern(
			&profile->locations, { .offset = code->offset + inside, .binary = binary });
		builder_add_stack(profile, &(struct counted_stack){ .context = context,
		                                                    .locations = leaf_and_caller,
		                                                    .depth = inside ? 2 : 1,
		                                                    .sums.count = 1 + inside });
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
	struct export_options with_image = *options;

	REQUIRE(!failed(format_find(name, &format)));
	with_image.binaries = (image_list){ .at = &image, .len = image != NULL };
	/* A page's own script has tabs. */
	if (!failed(export_profile(profile, format, &with_image, NULL, NULL, &out)) &&
	    !format->is_binary && strcmp(name, "flamegraph") != 0)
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
