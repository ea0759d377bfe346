#include "collect/file_registry.h"

#include <string.h>

#include "collect/file_finder.h"
#include "profile/symbolize.h"

#define MIN_CROWD 256
/* How often a file that we could not open is asked for again, from whichever process maps it. */
#define MAX_RETRIES 4

/* A binary of the profile that is a file. */
struct source {
	struct image *image;
	location_list unfinished; /* not yet looked up in the DWARF */
	VEC(struct file_key) keys;
	uint32_t idle_sweeps;
};

struct known_id {
	uint32_t id;
	uint32_t binary, failures;
};

struct file_registry {
	struct tallyprof_bpf *bpf;
	struct profile *profile;
	struct notes *notes;
	bool wants_lines;
	TABLE(struct known_id) ids;
	VEC(struct source) sources; /* by binary */
	size_t keys, crowd;         /* how many keys the sources hold, and how many are too many */
};

static struct source *source_of(struct file_registry *registry, uint32_t binary)
{
	while (registry->sources.len <= binary)
		vec_push(&registry->sources, { 0 });
	return &registry->sources.at[binary];
}

/* Takes over image, and gives its binary. Of two copies of one build, the richer is kept. */
static uint32_t add_image(struct file_registry *registry, struct image *image)
{
	struct profile *profile = registry->profile;
	uint32_t binary = profile_add_file(profile, &image->identity, image->path);
	struct source *source = source_of(registry, binary);

	if (source->image && !image_is_richer(image, source->image) &&
	    !image_has_changed(source->image)) {
		image_close(image);
		return binary;
	}
	image_close(source->image);
	source->image = image;
	profile->binaries.at[binary].path = profile_string(profile, image->path);
	return binary;
}

struct file_registry *file_registry_new(struct tallyprof_bpf *bpf, struct profile *profile,
                                        bool wants_lines, struct notes *notes)
{
	struct file_registry *registry = must_calloc(1, sizeof(*registry));

	*registry = (struct file_registry){ bpf, profile, notes, wants_lines, .crowd = MIN_CROWD };
	table_init(&registry->ids, binary);
	return registry;
}

void file_registry_free(struct file_registry *registry)
{
	if (!registry)
		return;
	vec_each (source, &registry->sources) {
		image_close(source->image);
		vec_free(&source->unfinished);
		vec_free(&source->keys);
	}
	vec_free(&registry->sources);
	table_free(&registry->ids);
	free(registry);
}

static void ask_again(struct file_registry *registry, const struct file_event *event)
{
	struct file_entry entry = { .id = event->id };

	bpf_map_update_elem(bpf_map__fd(registry->bpf->maps.files), &event->key, &entry, BPF_EXIST);
}

static void open_file(struct file_registry *registry, const struct file_event *event,
                      struct known_id *known)
{
	auto_free char *path = announced_path(event);
	struct image *image = NULL;
	int fd = -1;
	AUTO(error) err = open_announced_file(registry->bpf, event, &fd);

	if (err && known->failures++ < MAX_RETRIES)
		ask_again(registry, event);
	if (!err)
		err = image_adopt(fd, path, &image);
	known->binary = err ? profile_add_local(registry->profile, path, path, 0)
	                    : add_image(registry, image);
	vec_push(&source_of(registry, known->binary)->keys, event->key);
	registry->keys++;
}

void file_registry_announce(struct file_registry *registry, const struct file_event *event)
{
	struct known_id *known = table_row(&registry->ids, { event->id, NOT_FOUND, 0 });

	if (known->binary == NOT_FOUND || !source_of(registry, known->binary)->image)
		open_file(registry, event, known);
	source_of(registry, known->binary)->idle_sweeps = 0;
	registry->profile->binaries.at[known->binary].flags |=
		(event->roles & ROLE_EXECUTABLE ? BINARY_EXECUTABLE : 0) |
		(event->roles & ROLE_LAUNCHED ? BINARY_LAUNCHED : 0);
}

static uint32_t binary_of(struct file_registry *registry, uint32_t id)
{
	struct known_id *known = table_row(&registry->ids, { id, NOT_FOUND, 0 });
	struct image *image = NULL;
	int fd = -1;

	if (known->binary == NOT_FOUND && id == FILE_ID_VDSO && !failed(open_vdso(&fd)) &&
	    !failed(image_adopt(fd, "[vdso]", &image)))
		known->binary = add_image(registry, image);
	if (known->binary == NOT_FOUND)
		return profile_add_local(registry->profile, "[unknown file]", "[unknown file]", 0);
	return known->binary;
}

static uint32_t symbol_site(struct profile *profile, const struct image *image, uint64_t offset)
{
	uint64_t address;

	if (!segments_translate(image->identity.code.at, image->identity.code.len, offset,
	                        &address))
		return 0;
	return profile_symbol_site(profile, symtab_lookup(image->symbols, address, NULL));
}

uint32_t file_registry_locate(struct file_registry *registry, uint64_t frame)
{
	struct profile *profile = registry->profile;
	struct location location = { frame & FRAME_OFFSET_MASK,
		                     binary_of(registry, frame >> FRAME_OFFSET_BITS), 0 };
	struct source *source = source_of(registry, location.binary);
	uint32_t known = profile->locations.len,
		 index = table_intern(&profile->locations, location);

	source->idle_sweeps = 0;
	if (index == known) {
		vec_push(&source->unfinished, index);
		if (source->image)
			profile->locations.at[index].site =
				symbol_site(profile, source->image, location.offset);
	}
	return index;
}

static void finish_source(struct file_registry *registry, struct source *source)
{
	if (!source->image || !source->unfinished.len || !registry->wants_lines)
		return;
	profile_symbolize(registry->profile, source - registry->sources.at, &source->unfinished,
	                  source->image, registry->notes);
	vec_free(&source->unfinished);
}

/*
 * First the kernel forgets the file, so that it announces it anew if it meets it again. Samples
 * taken up to then arrive with the next drain, so the image is closed one sweep later.
 */
static void sweep_source(struct file_registry *registry, struct source *source)
{
	const struct binary *binary =
		&registry->profile->binaries.at[source - registry->sources.at];

	if (!source->idle_sweeps++ || (binary->flags & BINARY_LAUNCHED) ||
	    (source->image && !strcmp(source->image->path, "[vdso]")))
		return;
	if (!source->keys.len) {
		finish_source(registry, source);
		image_close(take(source->image));
	}
	vec_each (key, &source->keys)
		bpf_map_delete_elem(bpf_map__fd(registry->bpf->maps.files), key);
	registry->keys -= source->keys.len;
	vec_free(&source->keys);
}

void file_registry_sweep(struct file_registry *registry)
{
	vec_each (source, &registry->sources)
		sweep_source(registry, source);
	registry->crowd = registry->keys + MIN_CROWD;
}

bool file_registry_is_crowded(const struct file_registry *registry)
{
	return registry->keys >= registry->crowd;
}

void file_registry_finish(struct file_registry *registry)
{
	vec_each (source, &registry->sources) {
		uint32_t binary = source - registry->sources.at;

		finish_source(registry, source);
		if (source->keys.len && source->unfinished.len &&
		    registry->profile->binaries.at[binary].id_kind == ID_LOCAL)
			notes_add(registry->notes,
			          "%s could not be read as the ELF file that ran, so some of its "
			          "frames are unnamed",
			          profile_path(registry->profile, binary));
	}
}

struct image *file_registry_image(struct file_registry *registry, uint32_t binary)
{
	return source_of(registry, binary)->image;
}
