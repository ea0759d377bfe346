/* AutoFDO's text samples for the specimen, through to the compiler formats. */
#include "exporting.h"
#include "import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (int is_legacy = 0; is_legacy <= 1; is_legacy++) {
		struct import_options options = { .binary = specimen(),
			                          .legacy_addresses = is_legacy };
		AUTO(profile) profile = NULL;

		if (failed(autofdo_text_parse(cursor_over(data, size), &options, NULL, &profile)))
			continue;
		REQUIRE(autofdo_text_importer.recognizes(cursor_over(data, size)));
		export_for_compilers(profile, specimen());
	}
	return 0;
}
