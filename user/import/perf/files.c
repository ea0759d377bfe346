/*
 * Finds the files that ran, and names their frames. A file is used only if it has the recorded
 * build ID, or, where the recording has none, if nothing shows that it is another.
 */
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "elf/perf_cache.h"
#include "elf/vdso.h"
#include "import/perf/naming.h"
#include "os/input.h"
#include "symbolize/build_store.h"
#include "symbolize/source_lines.h"

#define MAX_NAMED 3

/* What there is to say about a file. One note has all files of a finding. */
enum finding {
	FINDING_NONE,
	FINDING_ASSUMED,
	FINDING_ASSUMED_COPY,
	FINDING_MISSING,
	FINDING_REPLACED,
	FINDING_UNREADABLE,
	FINDING_SHARED_PATH,
	FINDINGS,
};

struct path_use {
	uint32_t path;
	uint32_t first_dso;
	bool has_several_files;
};

struct finder {
	const struct perf_naming *naming;
	struct build_store *store; /* opened when it is first needed */
	TABLE(struct path_use) paths;
	struct strings found[FINDINGS]; /* paths */
};

/* What the file that is now at a DSO's path has to do with the one that ran. */
enum kinship {
	KIN_UNKNOWN,
	KIN_SAME,
	KIN_OTHER,
};

/* perf has no generation for the mappings that were there before it started. */
static bool is_same_inode(const struct dso *dso, uint64_t inode, uint64_t generation)
{
	return dso->inode == inode &&
	       (!dso->generation || !generation || dso->generation == generation);
}

/* A path stands for several files if one was replaced, or if containers each have their own. */
static void list_paths(struct finder *finder)
{
	const struct perf_recording *recording = finder->naming->recording;
	const struct dso *all = recording->machine.dsos.at;

	vec_each (dso, &recording->machine.dsos) {
		if (dso->kind != DSO_FILE || !dso->inode)
			continue;

		struct path_use *use =
			table_row(&finder->paths, { .path = dso->path, .first_dso = dso - all });

		use->has_several_files |=
			!is_same_inode(&all[use->first_dso], dso->inode, dso->generation);
	}
	vec_each (build, &recording->header.builds)
		if (build->is_ambiguous)
			table_row(&finder->paths, { .path = build->path })->has_several_files =
				true;
}

static struct image *open_image(const struct perf_naming *naming, const char *path)
{
	struct file_place place = { .root = naming->root, .path = path };
	struct image *image = NULL;
	int fd = -1;

	if (path && !failed(strcmp(path, "[vdso]") ? open_regular(naming->root, path, &fd)
	                                           : open_vdso(&fd)))
		error_free(image_adopt(fd, &place, naming->options->search, naming->notes, &image));
	return image;
}

/* Takes over image, which may be NULL, and gives it back if it is of this build. */
static struct image *keep_if_build(struct image *image, const char *id)
{
	if (image && build_id_matches(id, image->identity.id))
		return image;
	image_close(image);
	return NULL;
}

static struct image *find_stored(struct finder *finder, const char *id)
{
	const struct perf_naming *naming = finder->naming;
	const struct import_options *options = naming->options;

	if (options->binary_dir && !finder->store)
		error_free(build_store_open(options->binary_dir, &finder->store));
	return finder->store ? build_store_find(finder->store, id, options->search, naming->notes)
	                     : image_find_by_id(id, id, options->search, naming->notes);
}

/* The image is either one of the options' or, if *owned is set to it, the caller's. */
static struct image *find_by_id(struct finder *finder, const char *path, const char *id,
                                struct image **owned)
{
	const struct perf_naming *naming = finder->naming;
	auto_free char *cached = perf_cache_path(id, *path == '[' ? "vdso" : "elf");

	if (strcmp(path, "[vdso32]") != 0)
		*owned = keep_if_build(open_image(naming, path), id);
	if (!*owned)
		*owned = keep_if_build(open_image(naming, cached), id);
	for (size_t i = 0; !*owned && i < naming->options->copy_count; i++)
		if (build_id_matches(id, naming->options->copies[i]->identity.id))
			return naming->options->copies[i];
	if (!*owned && naming->root == OWN_ROOT)
		*owned = keep_if_build(find_stored(finder, id), id);
	return *owned;
}

static enum kinship kinship_of(const struct perf_naming *naming, const struct dso *dso,
                               const struct image *image)
{
	const struct stat *status = &image->status;
	uint64_t modified = status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec;
	long generation = 0;

	if (!dso->inode || !naming_may_be_local(naming))
		return KIN_UNKNOWN;
	if (ioctl(image->fd, FS_IOC_GETVERSION, &generation))
		generation = 0;
	if (is_same_inode(dso, status->st_ino, (uint32_t)generation))
		return modified > naming->profile->recording.end_ns ? KIN_OTHER : KIN_SAME;
	return dso->device == status->st_dev ? KIN_OTHER : KIN_UNKNOWN;
}

/* The --binary that has this file's name. */
static struct image *find_namesake(const struct import_options *options, const char *path)
{
	for (size_t i = 0; i < options->copy_count; i++)
		if (!strcmp(path_base(options->copies[i]->path), path_base(path)))
			return options->copies[i];
	return NULL;
}

/* For a file that the recording has no build ID for. As find_by_id otherwise. */
static struct image *find_by_path(const struct perf_naming *naming, const struct dso *dso,
                                  struct image **owned, enum finding *finding)
{
	const char *path = naming_text(naming, dso->path);
	struct image *copy = find_namesake(naming->options, path);

	if (*path == '/' || (!strcmp(path, "[vdso]") && naming_may_be_running_kernel(naming)))
		*owned = open_image(naming, path);

	enum kinship kinship = *owned ? kinship_of(naming, dso, *owned) : KIN_UNKNOWN;

	if (kinship != KIN_SAME && copy) {
		*finding = FINDING_ASSUMED_COPY;
		return copy;
	}
	if (!*owned || kinship == KIN_OTHER) {
		*finding = *owned ? FINDING_REPLACED : FINDING_UNREADABLE;
		return NULL;
	}
	/* perf lists only the files that have a sample of their own, and not those of callers. */
	*finding = kinship == KIN_SAME && naming->recording->header.builds.len ? FINDING_NONE
	                                                                       : FINDING_ASSUMED;
	return *owned;
}

/* perf's list is by path, so only its inode can tell which of several files this was. */
static struct image *find_among_several(const struct perf_naming *naming, const struct dso *dso,
                                        struct image **owned)
{
	const char *id = naming_build_id(naming, dso);

	*owned = open_image(naming, naming_text(naming, dso->path));
	return *owned && kinship_of(naming, dso, *owned) == KIN_SAME &&
	                       (!*id || build_id_matches(id, (*owned)->identity.id))
	               ? *owned
	               : NULL;
}

/*
 * A separate debug file has its code's address but not its offset. The two agree within a page, and
 * the mapping has the rest. Its size tells how large a page was.
 */
static bool restore_offset(const struct dso *dso, struct segment *code)
{
	for (uint64_t page = 4 * KIB; page <= 64 * KIB; page *= 4) {
		uint64_t inside = code->address % page;

		if ((inside + code->size + page - 1) / page * page == dso->first_size) {
			code->offset = dso->first_offset + inside;
			return true;
		}
	}
	return false;
}

/* NOT_FOUND if the image does not tell where the DSO's code lies. */
static uint32_t add_binary(const struct perf_naming *naming, const struct dso *dso,
                           const struct image *image)
{
	struct identity identity = image->identity;
	struct segment code = identity.code.at[0];
	AUTO(elf_file) file = NULL;

	if (!failed(elf_file_open(image->fd, &file)) && !elf_file_section(file, ".text", NULL) &&
	    elf_file_has_dwarf(file)) {
		if (identity.code.len > 1 || !restore_offset(dso, &code))
			return NOT_FOUND;
		identity.code.at = &code;
	}
	return profile_add_file(naming->profile, &identity, naming_text(naming, dso->path));
}

static uint32_t add_unread_binary(struct profile *profile, const char *path, const char *id)
{
	struct binary binary = { .id = profile_string(profile, id), .id_kind = ID_BUILD };

	if (!*id)
		return profile_add_local(profile, path, path, 0);
	binary.path = profile_string(profile, path);
	return table_intern(&profile->binaries, binary);
}

static void name_file(struct finder *finder, const struct dso *dso)
{
	const struct perf_naming *naming = finder->naming;
	struct profile *profile = naming->profile;
	const char *path = naming_text(naming, dso->path), *id = naming_build_id(naming, dso);
	uint32_t use = table_find(&finder->paths, { .path = dso->path });
	auto_vec location_list added = { 0 };
	enum finding finding = FINDING_NONE;
	AUTO(image) owned = NULL;
	struct image *image;

	if (!dso->build_id && use != NOT_FOUND && finder->paths.at[use].has_several_files) {
		image = find_among_several(naming, dso, &owned);
		finding = image ? FINDING_NONE : FINDING_SHARED_PATH;
		id = "";
	} else {
		image = *id ? find_by_id(finder, path, id, &owned)
		            : find_by_path(naming, dso, &owned, &finding);
	}

	uint32_t binary = image ? add_binary(naming, dso, image) : NOT_FOUND;

	if (binary == NOT_FOUND) {
		binary = add_unread_binary(profile, path, id);
		finding = *id ? FINDING_MISSING : image ? FINDING_UNREADABLE : finding;
		image = NULL;
	}
	profile->binaries.at[binary].flags |= dso->flags;
	strings_intern(&finder->found[finding], path);
	vec_each (place, naming_places(naming, dso)) {
		uint32_t known = profile->locations.len;

		naming->locations[*place] =
			table_intern(&profile->locations, { .offset = naming_offset(naming, *place),
		                                            .binary = binary,
		                                            .kind = LOCATION_NATIVE });
		if (profile->locations.len > known)
			vec_push(&added, known);
	}
	if (image && added.len)
		profile_symbolize(profile, binary, &added, image, naming->notes);
}

static void note_finding(const struct finder *finder, enum finding finding)
{
	static const struct {
		const char *before, *after;
	} texts[FINDINGS] = {
		[FINDING_ASSUMED] = { "the recording has no build ID for ",
		                      "; assumed that what is at each path now is what ran" },
		[FINDING_ASSUMED_COPY] = { "the recording has no build ID for ",
		                           "; assumed that the --binary of that name is what ran" },
		[FINDING_MISSING] = { "found no file with the recorded build ID for ",
		                      ", so those frames are unnamed; give a copy with --binary or "
		                      "--binary-dir, or unpack the result of `perf archive` in "
		                      "~/.debug" },
		[FINDING_REPLACED] = { "the recording has no build ID for ",
		                       ", and what is there has changed since, so those frames are "
		                       "unnamed; give what ran with --binary, under the same "
		                       "name" },
		[FINDING_UNREADABLE] = { "the recording has no build ID for ",
		                         ", and no program can be read there, so those frames are "
		                         "unnamed; give what ran with --binary, under the same "
		                         "name" },
		[FINDING_SHARED_PATH] = { "several files ran as ",
		                          ", and the frames of those that are no longer there are "
		                          "unnamed; `perf record --buildid-mmap` tells them "
		                          "apart" },
	};
	const struct strings *paths = &finder->found[finding];
	auto_buffer struct buffer list = { 0 };
	uint32_t count = paths->rows.len - 1;

	for (uint32_t i = 1; i <= count && i <= MAX_NAMED; i++)
		buffer_printf(&list, "%s%s", list.len ? ", " : "", strings_get(paths, i));
	if (count > MAX_NAMED)
		buffer_printf(&list, " and %u more", count - MAX_NAMED);
	if (count && finding != FINDING_NONE)
		notes_add(finder->naming->notes, "%s%s%s", texts[finding].before, list.data,
		          texts[finding].after);
}

void name_files(const struct perf_naming *naming)
{
	struct finder finder = { .naming = naming };

	table_init(&finder.paths, first_dso);
	for (enum finding finding = 0; finding < FINDINGS; finding++)
		strings_init(&finder.found[finding]);
	list_paths(&finder);
	vec_each (dso, &naming->recording->machine.dsos)
		if (dso->kind == DSO_FILE && naming_places(naming, dso)->len)
			name_file(&finder, dso);
	for (enum finding finding = 0; finding < FINDINGS; finding++) {
		note_finding(&finder, finding);
		strings_free(&finder.found[finding]);
	}
	table_free(&finder.paths);
	build_store_free(finder.store);
}
