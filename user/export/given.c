#include "export/given.h"

#include <string.h>

#include "base/text.h"
#include "export/layouts.h"
#include "symbolize/kernel_image.h"
#include "symbolize/source_lines.h"

bool given_has_code(const struct image *image)
{
	AUTO(elf_file) file = NULL;

	return !failed(elf_file_open(image->fd, &file)) && elf_file_section(file, ".text", NULL);
}

static bool is_same_build(const struct image *a, const struct image *b)
{
	return !strcmp(a->identity.id, b->identity.id) &&
	       a->identity.code_size == b->identity.code_size;
}

/* Of two copies of a build, keeps one that has code, with the DWARF of either. Closes the other. */
static struct image *join_copies(struct image *a, struct image *b)
{
	bool keeps_b =
		given_has_code(a) == given_has_code(b) ? image_is_richer(b, a) : given_has_code(b);
	struct image *kept = keeps_b ? b : a, *other = keeps_b ? a : b;

	if (!kept->has_dwarf && other->has_dwarf)
		image_use_debug_file(kept, other->debug.fd >= 0 ? other->debug.path : other->path);
	image_close(other);
	return kept;
}

struct error *given_add(image_list *given, const char *path, const struct debug_search *search,
                        struct notes *notes)
{
	struct image *image = NULL;

	TRY(image_open(path, search, notes, &image));
	vec_each (known, given) {
		if (is_same_build(*known, image)) {
			*known = join_copies(*known, image);
			return NULL;
		}
	}
	vec_push(given, image);
	return NULL;
}

void given_free(image_list *given)
{
	vec_each (image, given)
		image_close(*image);
	vec_free(given);
}

static bool is_in(const struct profile *profile, const struct image *image)
{
	return profile && profile_find_file(profile, &image->identity) != NOT_FOUND;
}

/* Whether files of this name were profiled, and none of them is given. */
static bool lacks_every_build(const image_list *given, const struct profile *profile,
                              const struct image *wanted)
{
	const char *name = path_base(wanted->path);
	bool was_profiled = false;

	for (uint32_t i = 0; i < profile->binaries.len; i++) {
		if (strcmp(name, path_base(profile_path(profile, i))) != 0 &&
		    !kernel_is_named_like(profile, i, wanted))
			continue;
		was_profiled = true;
		vec_each (image, given)
			if (profile_find_file(profile, &(*image)->identity) == i)
				return false;
	}
	return was_profiled;
}

/* Whether the profile has its build ID, but cannot tell where the code lies. See layouts.h. */
static bool is_unplaced(const struct profile *profile, const struct image *image)
{
	vec_each (binary, &profile->binaries)
		if (layout_is_missing(binary) &&
		    !strcmp(profile_text(profile, binary->id), image->identity.id))
			return true;
	return false;
}

struct error *given_check(const image_list *given, const struct profile *profile,
                          const struct profile *base, struct notes *notes)
{
	bool has_any = false;
	uint32_t binary;

	vec_each (image, given)
		has_any |= is_in(profile, *image) || is_in(base, *image);
	vec_each (image, given) {
		if (is_in(profile, *image) || is_in(base, *image))
			continue;
		if (is_unplaced(profile, *image))
			return error_new(DEBUG_FILE_LACKS_LAYOUT, (*image)->path);
		if (!has_any || lacks_every_build(given, profile, *image))
			return profile_match_image(profile, *image, &binary);
		notes_add(notes, "%s is not used, since no sample is of that build",
		          (*image)->path);
	}
	return NULL;
}
