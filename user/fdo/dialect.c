#include "fdo/dialect.h"

#include <string.h>

#include "elf/demangle.h"

#define FIRST_GCC_WITH_LINE_DISCRIMINATORS 13

struct line_dialect dialect_of_llvm(void)
{
	return (struct line_dialect){ .has_line_discriminators = true,
		                      .has_call_discriminators = true };
}

struct line_dialect dialect_of_gcc(uint64_t major_version)
{
	bool is_version_3 = major_version >= FIRST_GCC_WITH_VERSION_3;

	return (struct line_dialect){
		.is_for_gcc = true,
		.has_line_discriminators = major_version >= FIRST_GCC_WITH_LINE_DISCRIMINATORS,
		.has_call_discriminators = is_version_3,
		.has_numbered_copies = is_version_3,
		.lists_constructors_apart = is_version_3,
		.cuts_names_at_dot = !is_version_3,
		.has_file_names = is_version_3,
	};
}

uint64_t gcc_version_in(const struct image *image)
{
	AUTO(elf_file) file = NULL;
	uint64_t newest = 0;

	if (failed(elf_file_open(image_debug_fd(image), &file)))
		return 0;

	struct cursor comments = elf_file_bytes(file, ".comment");

	for (const char *text; (text = cursor_string(&comments));) {
		uint64_t version = !strncmp(text, "GCC: ", 5) && strstr(text, ") ")
		                           ? strtoull(strstr(text, ") ") + 2, NULL, 10)
		                           : 0;

		newest = version > newest ? version : newest;
	}
	return newest;
}

char *dialect_name(const struct line_dialect *dialect, const char *name)
{
	char *known = dialect->lists_constructors_apart ? base_variant_of(name) : must_strdup(name);

	/*
	 * A GCC that cuts a name at its first dot keeps only one of two that are then equal. So cut
	 * them here, where their counts are summed.
	 */
	if (dialect->cuts_names_at_dot && *known)
		known[1 + strcspn(known + 1, ".")] = '\0';
	return known;
}

struct discriminator dialect_discriminator(const struct line_dialect *dialect,
                                           const struct program_source *source,
                                           const struct source_stack *stack, uint32_t raw,
                                           bool is_of_call)
{
	if (!(is_of_call ? dialect->has_call_discriminators : dialect->has_line_discriminators))
		return (struct discriminator){ .base = 0, .factor = 1 };
	if (stack->is_from_llvm && !source->is_flow_sensitive)
		return discriminator_unpack(raw);
	if (!stack->is_from_llvm && dialect->has_numbered_copies)
		return discriminator_unpack_gcc(raw);
	return (struct discriminator){ .base = raw, .factor = 1 };
}
