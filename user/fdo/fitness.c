#include "fdo/fitness.h"

#include "fdo/line_profile.h"

#define REBUILD "build with " AUTOFDO_FLAGS

struct unit_census {
	size_t all, usable, from_llvm, with_discriminators;
};

/* Judges each unit by its first function. */
static struct unit_census take_census(struct debuginfo *info)
{
	auto_vec address_list starts = { 0 };
	struct source_stack stack = { 0 };
	struct unit_census census = { 0 };

	debuginfo_list_units(info, &starts);
	census.all = starts.len;
	vec_each (address, &starts) {
		if (!debuginfo_lookup(info, *address, &stack) || !source_stack_is_usable(&stack))
			continue;
		census.usable++;
		census.from_llvm += stack.is_from_llvm;
		census.with_discriminators += stack.is_from_llvm && stack.has_discriminators;
	}
	vec_free(&stack.frames);
	return census;
}

static void check_units(struct debuginfo *info, struct checks *checks)
{
	struct unit_census census = take_census(info);

	if (debuginfo_first_error(info))
		checks_add(checks, "units", VERDICT_FAIL, NULL, "%s", debuginfo_first_error(info));
	if (!census.usable) {
		checks_add(checks, "function lines", VERDICT_FAIL, REBUILD,
		           "no function says on which line it starts");
		return;
	}
	checks_add(checks, "function lines", census.usable < census.all ? VERDICT_NOTE : VERDICT_OK,
	           census.usable < census.all ? REBUILD : NULL, "in %zu of %zu compilation units",
	           census.usable, census.all);
	if (!census.from_llvm)
		checks_add(checks, "compiler", VERDICT_NOTE,
		           "for -f llvm, profile a build by the clang that will use the profile",
		           "not clang");
	else if (!census.with_discriminators)
		checks_add(checks, "discriminators", VERDICT_FAIL, REBUILD,
		           "none, so the parts of a line cannot be told apart");
	else
		checks_add(checks, "discriminators", VERDICT_OK, NULL,
		           "in %zu of %zu units from clang", census.with_discriminators,
		           census.from_llvm);
}

void fitness_check(const char *path, struct checks *checks)
{
	AUTO(image) image = NULL;
	auto_program_source struct program_source source = { 0 };
	AUTO(error) err = image_open(path, NULL, NULL, &image);

	if (err) {
		checks_add(checks, "file", VERDICT_FAIL, "name an executable or a shared library",
		           "%s", err->message);
		return;
	}
	if (image->identity.is_content_hash)
		checks_add(checks, "build ID", VERDICT_NOTE, "link with -Wl,--build-id",
		           "none, so a stripped copy will not match this file");
	else
		checks_add(checks, "build ID", VERDICT_OK, NULL, "%s", image->identity.id);
	err = program_source_open(&source, image, NULL);
	if (err) {
		checks_add(checks, "debug info", VERDICT_FAIL, NULL, "%s", err->message);
		return;
	}
	checks_add(checks, "debug info", VERDICT_OK, NULL, "DWARF");
	check_units(source.info, checks);
}
