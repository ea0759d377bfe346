/* The two sections of pseudo-probes and the symbols that place them, through to the profile. */
#include "exporting.h"
#include "input_files.h"

/* clang ignores a function without a checksum, and rejects an index over 65535. */
static void require_sound(const char *text)
{
	size_t functions = 0, checksums = 0;

	for (const char *line = text; *line; line = strchr(line, '\n') + 1) {
		const char *first = line + strspn(line, " "), *rest = strchr(first, ':');

		if (first == line) {
			functions++;
		} else if (*first == '!') {
			checksums++;
		} else {
			REQUIRE(strtoull(first, NULL, 10) <= 0xffff && rest[1] == ' ');
			functions += rest[2] < '0' || rest[2] > '9';
		}
	}
	/* A mutation may have left a profile by line. */
	REQUIRE(!checksums || checksums == functions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(image) image = input_image(data, size);
	const struct format *llvm = NULL;

	if (!image || !image->identity.code.len)
		return 0;

	AUTO(profile) profile = profile_all_over(image);

	REQUIRE(!failed(format_find("llvm", &llvm)));
	for (int is_raw = 0; is_raw < 2; is_raw++) {
		const struct export_options options = { .raw_counts = is_raw,
			                                .binaries = { .at = &image, .len = 1 } };
		auto_buffer struct buffer out = { 0 };

		if (failed(export_profile(profile, llvm, &options, NULL, NULL, &out)))
			continue;
		require_harmless(&out);
		require_sound(buffer_text(&out));
	}
	return 0;
}
