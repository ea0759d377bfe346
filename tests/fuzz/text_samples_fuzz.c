/* AutoFDO's text samples for the specimen, through to the compiler formats. */
#include "exporting.h"
#include "import/text_samples.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (int is_legacy = 0; is_legacy <= 1; is_legacy++) {
		AUTO(profile) profile = NULL;

		if (failed(text_samples_parse(cursor_over(data, size), specimen(), is_legacy, NULL,
		                              &profile)))
			continue;
		REQUIRE(looks_like_text_samples(cursor_over(data, size)));
		export_for_compilers(profile, specimen());
	}
	return 0;
}
