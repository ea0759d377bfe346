/* An ELF file's identity, symbols, MiniDebugInfo, compressed sections and machine code. */
#include "dwarf/dwarf_view.h"
#include "exporting.h"
#include "input_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct export_options options = { .raw_counts = false };
	AUTO(image) image = input_image(data, size);
	AUTO(elf_file) file = NULL;
	struct dwarf_parts parts;

	if (!image)
		return 0;
	REQUIRE(*image->identity.id && !failed(elf_file_open(image->fd, &file)));
	error_free(dwarf_parts_read(file, false, &parts));
	image->has_dwarf = false; /* that has a target of its own */

	AUTO(profile) profile = profile_all_over(image);

	export_as("bolt", profile, image, &options);
	export_as("folded", profile, image, &options);
	return 0;
}
