/*
 * Gives kernel frames the locations that our own recordings give them (symbolize/kernel.c), so that
 * the two add up. Their names come from a list of the symbols of the very build that ran.
 */
#include "elf/perf_cache.h"
#include "import/perf/kallsyms.h"
#include "import/perf/naming.h"
#include "os/input.h"
#include "os/workers.h"

#define RUNNING_SYMBOLS "/proc/kallsyms"

/* The places where such a list may be, in the order in which they are tried. */
enum symbol_source {
	SOURCE_RECORDING, /* `perf record --kcore` puts it beside the data */
	SOURCE_CACHE,
	SOURCE_RUNNING,
	SOURCES,
};

struct perf_kernel {
	const struct perf_naming *naming;
	struct workers *worker;
	const struct dso *image; /* NULL if perf did not map it */
	const char *id;          /* of the image; "" if it is not known */
	bool is_running;         /* the same build runs here */
	bool is_assumed;         /* to be that, since the recording has no ID */
	char running_id[2 * MAX_BUILD_ID + 1];
	struct kallsyms *lists[SOURCES]; /* each is read when it is first needed */
};

static const struct kallsyms *symbols_from(struct perf_kernel *kernel, enum symbol_source source)
{
	const struct perf_naming *naming = kernel->naming;

	if (kernel->lists[source])
		return kernel->lists[source];

	auto_free char *path = source == SOURCE_RECORDING
	                               ? path_beside(naming->recording->path, "kcore_dir/kallsyms")
	                       : source == SOURCE_CACHE ? perf_cache_path(kernel->id, "kallsyms")
	                                                : must_strdup(RUNNING_SYMBOLS);
	bool applies = source == SOURCE_RECORDING ? naming->recording->is_in_folder
	                                          : source == SOURCE_CACHE || kernel->is_running;

	return kernel->lists[source] = kallsyms_read(naming->root, applies ? path : NULL);
}

static bool read_running_id(int root, const char *path, char id[2 * MAX_BUILD_ID + 1])
{
	auto_buffer struct buffer notes = { 0 };
	auto_close int fd = -1;

	return !failed(open_regular(root, path, &fd)) && !failed(read_all(fd, MIB, &notes)) &&
	       build_id_in_notes(cursor_over(notes.data, notes.len), 4, id);
}

/* Whether the running kernel lies just where the recorded one lay. */
static bool has_running_extent(struct perf_kernel *kernel, const struct dso *image)
{
	const struct kallsyms *list = symbols_from(kernel, SOURCE_RUNNING);
	uint64_t end = image->address + image->first_size;

	return kallsyms_landmark(list, naming_text(kernel->naming, image->anchor)) ==
	               image->address &&
	       (end == kallsyms_landmark(list, "_etext") ||
	        end == kallsyms_landmark(list, "_edata"));
}

static void identify_kernel(struct perf_kernel *kernel, const struct dso *image)
{
	const struct perf_naming *naming = kernel->naming;

	kernel->id = naming_build_id(naming, image);
	if (!read_running_id(naming->root, "/sys/kernel/notes", kernel->running_id))
		return;
	kernel->is_running = *kernel->id ? build_id_matches(kernel->id, kernel->running_id)
	                                 : naming_may_be_running_kernel(naming);
	if (*kernel->id || !kernel->is_running)
		return;
	if (!naming->recording->header.release && !has_running_extent(kernel, image)) {
		kernel->is_running = false;
		kallsyms_free(take(kernel->lists[SOURCE_RUNNING]));
		return;
	}
	kernel->id = kernel->running_id;
	kernel->is_assumed = true;
}

static uint32_t add_binary(struct profile *profile, const char *path, const char *id)
{
	auto_free char *local_id =
		must_asprintf("%s %s", path, profile_text(profile, profile->recording.kernel));
	struct binary binary = { .id_kind = ID_BUILD, .flags = BINARY_KERNEL };

	if (!*id)
		return profile_add_local(profile, local_id, path, BINARY_KERNEL);
	binary.id = profile_string(profile, id);
	binary.path = profile_string(profile, path);
	return table_intern(&profile->binaries, binary);
}

/* How a DSO's offsets become locations. */
struct translation {
	uint32_t binary;
	uint64_t text_offset;        /* the DSO's offset that the locations count from */
	const struct kallsyms *list; /* NULL if there are no names */
	uint64_t listed_address;     /* that of the DSO's offset 0 in the list */
	const char *module;          /* as in struct kernel_function */
};

static void add_locations(const struct perf_naming *naming, const struct dso *dso,
                          const struct translation *how)
{
	vec_each (place, naming_places(naming, dso)) {
		uint64_t offset = naming_offset(naming, *place);
		const struct kernel_function *function =
			how->list ? kallsyms_find(how->list, how->listed_address + offset) : NULL;
		bool is_named = function && !strcmp(function->module, how->module);

		naming->locations[*place] = table_intern(
			&naming->profile->locations,
			{ .offset = offset - how->text_offset,
		          .binary = how->binary,
		          .kind = LOCATION_KERNEL,
		          .site = profile_symbol_site(naming->profile,
		                                      is_named ? function->name : NULL) });
	}
}

/* The first list that has the image's landmarks, or NULL. */
static const struct kallsyms *symbols_of_image(struct perf_kernel *kernel, const struct dso *image)
{
	for (enum symbol_source source = 0; source < SOURCES; source++) {
		const struct kallsyms *list = symbols_from(kernel, source);

		if (kallsyms_landmark(list, naming_text(kernel->naming, image->anchor)) &&
		    kallsyms_landmark(list, "_stext"))
			return list;
	}
	return NULL;
}

/* The list may be of another boot, at which the image lay elsewhere. */
static void name_image(struct perf_kernel *kernel, const struct dso *dso)
{
	const struct perf_naming *naming = kernel->naming;
	const char *anchor = naming_text(naming, dso->anchor);
	const char *arch = naming_text(naming, naming->recording->header.arch);
	struct translation how = { .list = symbols_of_image(kernel, dso), .module = "" };

	if (how.list) {
		how.listed_address = kallsyms_landmark(how.list, anchor);
		how.text_offset = kallsyms_landmark(how.list, "_stext") - how.listed_address;
	}

	/* Only on x86 is _text known to be _stext. Other offsets must not pass for the build's. */
	bool is_from_stext = how.list || !strcmp(anchor, "_stext") ||
	                     (!strcmp(anchor, "_text") && !strcmp(arch, "x86_64"));

	how.binary = add_binary(naming->profile, KERNEL_PATH, is_from_stext ? kernel->id : "");
	add_locations(naming, dso, &how);
	if (!how.list)
		notes_add(naming->notes,
		          "the kernel's frames are unnamed, since %s; unpack the result of `perf "
		          "archive` in ~/.debug",
		          kernel->is_running ? RUNNING_SYMBOLS " hides its addresses from this user"
		                             : "the one that was recorded does not run here");
}

/* A module may have been rebuilt while the kernel stayed. */
static bool is_loaded_build(const struct perf_naming *naming, const char *module, const char *id)
{
	auto_free char *path = must_asprintf("/sys/module/%.*s/notes/.note.gnu.build-id",
	                                     (int)strcspn(module + 1, "]/"), module + 1);
	char loaded[2 * MAX_BUILD_ID + 1];

	return !*id ||
	       (read_running_id(naming->root, path, loaded) && build_id_matches(id, loaded));
}

/* A list has no landmark for a module, so it must have the module where the recording has it. */
static void name_module(struct perf_kernel *kernel, const struct dso *dso)
{
	const struct perf_naming *naming = kernel->naming;
	const char *id = naming_build_id(naming, dso);
	struct translation how = { .listed_address = dso->address,
		                   .module = naming_text(naming, dso->path) };

	for (enum symbol_source source = 0; *how.module == '[' && source < SOURCES; source++) {
		const struct kallsyms *list = symbols_from(kernel, source);
		const struct kernel_function *first = kallsyms_find(list, dso->address);

		if (first && first->address == dso->address && !strcmp(first->module, how.module) &&
		    (source != SOURCE_RUNNING || is_loaded_build(naming, how.module, id))) {
			how.list = list;
			break;
		}
	}
	how.binary = add_binary(naming->profile, how.module, id);
	add_locations(naming, dso, &how);
}

static void name_by_function(const struct perf_naming *naming, const struct dso *dso)
{
	struct profile *profile = naming->profile;
	const char *name = dso->path ? naming_text(naming, dso->path) : NULL;
	bool is_bpf = name && !strncmp(name, "bpf_", strlen("bpf_"));
	uint32_t binary = add_binary(profile, is_bpf ? "[bpf]" : "[unknown kernel code]", "");
	uint32_t site = profile_symbol_site(profile, name);

	vec_each (place, naming_places(naming, dso))
		naming->locations[*place] =
			table_intern(&profile->locations, { .offset = naming_offset(naming, *place),
		                                            .binary = binary,
		                                            .kind = LOCATION_KERNEL_FUNCTION,
		                                            .key_site = site,
		                                            .site = site });
}

/* Otherwise perf does not map the kernel, though a late interrupt can still put a sample there. */
static bool is_kernel_sampled(const struct perf_naming *naming)
{
	vec_each (event, &naming->recording->header.events.all)
		if (event->is_chosen && !event->attr.exclude_kernel)
			return true;
	return false;
}

/* Runs beside the naming of files, so it must leave the profile and the notes alone. */
static void read_symbols(void *argument, bool is_cancelled)
{
	struct perf_kernel *kernel = argument;

	identify_kernel(kernel, kernel->image);
	symbols_of_image(kernel, kernel->image);
}

struct perf_kernel *prepare_kernel_names(const struct perf_naming *naming)
{
	struct perf_kernel *kernel = must_calloc(1, sizeof(*kernel));
	bool is_wanted = false;

	*kernel = (struct perf_kernel){ .naming = naming, .worker = workers_new(1), .id = "" };
	vec_each (dso, &naming->recording->machine.dsos) {
		kernel->image = dso->kind == DSO_KERNEL ? dso : kernel->image;
		is_wanted |= (dso->kind == DSO_KERNEL || dso->kind == DSO_MODULE) &&
		             naming_places(naming, dso)->len;
	}
	if (kernel->image && is_wanted)
		workers_submit(kernel->worker, read_symbols, kernel);
	return kernel;
}

void name_kernel_code(struct perf_kernel *kernel)
{
	const struct perf_naming *naming = kernel->naming;

	workers_wait(kernel->worker);
	workers_free(kernel->worker);
	if (kernel->is_assumed)
		notes_add(naming->notes, "the recording has no build ID for the kernel; assumed "
		                         "that it is the one that runs now");
	if (!kernel->image && naming->wanted[DSO_UNKNOWN_KERNEL].len && is_kernel_sampled(naming))
		notes_add(naming->notes,
		          "the kernel's frames are unnamed, since its addresses were hidden from "
		          "perf; record as root, or lower kernel.kptr_restrict");
	vec_each (dso, &naming->recording->machine.dsos) {
		if (!naming_places(naming, dso)->len)
			continue;
		if (dso->kind == DSO_KERNEL)
			name_image(kernel, dso);
		else if (dso->kind == DSO_MODULE)
			name_module(kernel, dso);
		else if (dso->kind == DSO_KERNEL_FUNCTION || dso->kind == DSO_UNKNOWN_KERNEL)
			name_by_function(naming, dso);
	}
	for (enum symbol_source source = 0; source < SOURCES; source++)
		kallsyms_free(kernel->lists[source]);
	free(kernel);
}
