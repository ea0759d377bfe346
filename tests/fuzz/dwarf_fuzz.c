/*
 * Units, line tables and scopes, also split or shared by dwz, through to names and line profiles.
 */
#include "exporting.h"
#include "input_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct export_options options = { .raw_counts = true };
	AUTO(image) image = input_image(data, size);

	if (!image || !image->has_dwarf)
		return 0;

	AUTO(profile) profile = profile_all_over(image);

	export_as("llvm", profile, image, &options);
	export_as("folded", profile, image, &options);
	return 0;
}
