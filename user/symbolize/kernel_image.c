#include "symbolize/kernel_image.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

/* A few may differ where assembly has labels that only one of the two symbol tables lists. */
#define MAX_MISNAMED_PERCENT 1

struct placed_name {
	uint64_t address;
	uint32_t stem;
};

/* Every symbol of an image, with or without a size, as the kernel's own table has them. */
struct name_index {
	struct strings stems;
	VEC(struct placed_name) names;
};

/* Kernels differ in which of a compiler's suffixes they show. */
static uint32_t stem_of(struct name_index *index, const char *name)
{
	return strings_intern_bytes(&index->stems, name, strcspn(name, "."));
}

static bool add_name(const GElf_Sym *symbol, const char *name, void *context)
{
	struct name_index *index = context;

	vec_push(&index->names, { .address = symbol->st_value, .stem = stem_of(index, name) });
	return false;
}

/* Whether the name is that of the function at the address, of an alias, or of a label inside it. */
static bool has_name_at(struct name_index *index, const struct image *image, uint64_t address,
                        const char *name)
{
	const size_t most_labels = 4096;
	const struct placed_name *last = vec_floor(&index->names, address);
	struct symbol_extent function = { .start = last ? last->address : 0 };
	uint32_t stem = stem_of(index, name);

	symtab_lookup(image->symbols, address, &function);
	for (size_t i = 0; last && i <= (size_t)(last - index->names.at) && i < most_labels &&
	                   (last - i)->address >= function.start;
	     i++)
		if ((last - i)->stem == stem)
			return true;
	return false;
}

/* "" if the location has no name. */
static const char *function_of(const struct profile *profile, const struct location *location)
{
	const struct site *site = &profile->sites.at[location->site];

	while (site->inlined_at)
		site = &profile->sites.at[site->inlined_at];
	return location->site ? profile_text(profile, profile->functions.at[site->function].name)
	                      : "";
}

static struct error *place_locations(const struct profile *profile, uint32_t binary,
                                     const struct image *image, struct name_index *index,
                                     uint64_t *addresses)
{
	const struct location *example = NULL;
	double named = 0, misnamed = 0;

	vec_each (location, &profile->locations) {
		if (location->binary != binary || location->kind != LOCATION_KERNEL)
			continue;

		const char *name = function_of(profile, location);
		uint64_t address = image->kernel_text + location->offset;

		named += *name != '\0';
		if (identity_has_code_at(&image->identity, address) &&
		    (!*name || has_name_at(index, image, address, name))) {
			addresses[location - profile->locations.at] = address;
		} else if (*name) {
			misnamed++;
			example = example ? example : location;
		}
	}
	if (!example || percent(misnamed, named) <= MAX_MISNAMED_PERCENT)
		return NULL;
	return error_new(
		"%s is not laid out as the code that ran: %.0f of %.0f sampled places, such "
		"as one in %s, lie in other functions there; give the file that was loaded",
		image->path, misnamed, named, function_of(profile, example));
}

struct error *kernel_find_addresses(const struct profile *profile, uint32_t binary,
                                    const struct image *image, uint64_t *addresses)
{
	struct name_index index = { 0 };
	AUTO(elf_file) file = NULL;
	bool has_offsets = false, has_others = false;

	vec_each (location, &profile->locations)
		if (location->binary == binary)
			*(location->kind == LOCATION_KERNEL ? &has_offsets : &has_others) = true;
	if (has_others && !has_offsets)
		return error_new("the samples in %s have function names but no addresses, like all "
		                 "kernel samples of a version 1 capture; record again",
		                 profile_path(profile, binary));
	if (!symtab_count(image->symbols))
		return error_new("%s has no symbols; give the unstripped file of the same build",
		                 image->path);
	TRY(elf_file_open(image_debug_fd(image), &file));
	strings_init(&index.stems);
	elf_file_visit_symbols(file, add_name, &index);
	vec_sort(&index.names, compare_leading_u64);

	struct error *err = place_locations(profile, binary, image, &index, addresses);

	strings_free(&index.stems);
	vec_free(&index.names);
	return err;
}

bool kernel_is_named_like(const struct profile *profile, uint32_t binary, const struct image *image)
{
	const char *file = path_base(image->path);
	auto_free char *name = image->is_module
	                               ? must_asprintf("[%.*s]", (int)strcspn(file, "."), file)
	                               : must_strdup("[kernel]");

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return image->kernel_text && (profile->binaries.at[binary].flags & BINARY_KERNEL) &&
	       !strcmp(profile_path(profile, binary), name);
}

struct error *kernel_explain_absence(const struct profile *profile, const struct image *image)
{
	const char *kind = image->is_module ? "module" : "kernel";
	bool has_kernel_code = false;

	for (uint32_t i = 0; i < profile->binaries.len; i++) {
		const struct binary *binary = &profile->binaries.at[i];

		has_kernel_code |= binary->flags & BINARY_KERNEL;
		if (!kernel_is_named_like(profile, i, image))
			continue;
		if (binary->id_kind == ID_LOCAL)
			return error_new(
				"the samples in %s have no build ID and no addresses: they are "
				"from a version 1 capture, or /sys was hidden from the recording",
				profile_path(profile, i));
		return error_new(
			"%s is another %s than the one profiled: its build ID is %s, and the "
			"samples are from %s",
			image->path, image->is_module ? "build of the module" : kind,
			image->identity.is_content_hash ? "missing" : image->identity.id,
			profile_text(profile, binary->id));
	}
	if (!has_kernel_code)
		return error_new("%s is a %s, and no sample has a kernel frame", image->path, kind);
	return error_new("%s was not profiled: no sampled %s has its build ID, %s", image->path,
	                 kind, image->identity.id);
}
