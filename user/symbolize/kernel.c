/*
 * The symbolizer for kernel addresses. A location is an offset in the text of the kernel image or
 * of a module, under that one's build ID. So it is the same on every boot, and tells nothing of
 * where the kernel was loaded. Code that has no build ID, such as a BPF program, is known by its
 * function instead.
 *
 * Nothing here reads /proc/kallsyms or /proc/modules, whose addresses may be hidden.
 */
#include <ctype.h>
#include <string.h>

#include "base/units.h"
#include "os/input.h"
#include "symbolize/symbolizer.h"

#define IMAGE_PATH "[kernel]"
/* The search for the image's ends takes steps of this size, and at most so many. */
#define SEARCH_STRIDE MIB
#define MAX_STRIDES 1024
#define BPF_TAG_DIGITS 16
#define MAX_REMEMBERED 16384

struct known_address {
	uint64_t address;
	uint64_t location;
};

struct named_address {
	uint64_t address;
	uint64_t name;
};

/* The kernel image, a module, or all BPF programs. */
struct owner {
	uint32_t path; /* a string */
	uint32_t binary;
	struct kernel_text text; /* empty if offsets cannot be given */
};

struct kernel_names {
	const struct sampler_services *sampler;
	struct profile *profile;
	/* Each is empty until it is first needed: */
	struct kernel_text image;
	char image_id[2 * MAX_BUILD_ID + 1];
	/* The image never changes. So its names outlast the profile, up to MAX_REMEMBERED: */
	TABLE(struct named_address) remembered;
	struct strings functions;
	/* And these are for as long as the profile keeps its locations: */
	TABLE(struct known_address) in_image;
	/* For one drain, since modules and BPF programs come and go: */
	TABLE(struct known_address) known;
	TABLE(struct owner) owners;
};

/* What the kernel says about an address. */
struct kernel_symbol {
	char *function;    /* NULL if it has no name; free it */
	const char *owner; /* "[module]", "[bpf]" or IMAGE_PATH; lives as long as `function` */
	uint64_t inside;   /* the address's place in the function */
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool is_bpf_program(const char *name)
{
	return starts_with(name, "bpf_prog_") &&
	       strspn(name + strlen("bpf_prog_"), "0123456789abcdef") == BPF_TAG_DIGITS;
}

static bool is_bpf_trampoline(const char *name)
{
	return starts_with(name, "bpf_trampoline_") && isdigit(name[strlen("bpf_trampoline_")]);
}

static struct kernel_symbol symbol_at(const struct kernel_names *names, uint64_t address)
{
	const char *text = names->sampler->name_kernel_address(names->sampler->context, address);

	if (!text || !strstr(text, "+0x"))
		return (struct kernel_symbol){ .owner = "[unknown kernel code]" };

	char *function = must_strdup(text), *plus = strstr(function, "+0x");
	const char *module = strchr(plus, '[');

	*plus = '\0';
	return (struct kernel_symbol){
		.function = function,
		.owner = module                     ? module
		         : is_bpf_program(function) ? "[bpf]"
		                                    : IMAGE_PATH,
		.inside = strtoull(plus + 1, NULL, 16),
	};
}

static bool is_in_image(const struct kernel_names *names, uint64_t address)
{
	struct kernel_symbol symbol = symbol_at(names, address);
	/* On arm64 the kernel may put the BPF trampolines that it generates near its image. */
	bool is_inside = symbol.function && !strcmp(symbol.owner, IMAGE_PATH) &&
	                 !is_bpf_trampoline(symbol.function);

	free(symbol.function);
	return is_inside;
}

/* The last address of the image that is reached from `inside` in a direction, which is 1 or -1. */
static uint64_t find_image_edge(const struct kernel_names *names, uint64_t inside, int direction)
{
	for (int i = 0; i < MAX_STRIDES && is_in_image(names, inside + direction * SEARCH_STRIDE);
	     i++)
		inside += direction * SEARCH_STRIDE;
	for (uint64_t step = SEARCH_STRIDE / 2; step; step /= 2)
		if (is_in_image(names, inside + direction * step))
			inside += direction * step;
	return inside;
}

/* The kernel names every address of its image from _stext on, and none just below. */
static struct kernel_text image_text(struct kernel_names *names)
{
	if (names->image.size)
		return names->image;

	uint64_t inside = names->sampler->any_kernel_function(names->sampler->context);

	if (is_in_image(names, inside)) {
		names->image.start = find_image_edge(names, inside, -1);
		names->image.size = find_image_edge(names, inside, 1) + 1 - names->image.start;
	}
	return names->image;
}

static bool read_build_id(const char *path, char id[2 * MAX_BUILD_ID + 1])
{
	auto_buffer struct buffer notes = { 0 };

	return !failed(read_file(path, MIB, &notes)) &&
	       build_id_in_notes(cursor_over(notes.data, notes.len), 4, id);
}

/* False if it has no build ID. `path` is the module's name in brackets. */
static bool identify_module(const struct kernel_names *names, const char *path,
                            char id[2 * MAX_BUILD_ID + 1], struct kernel_text *text)
{
	auto_free char *folder =
		must_asprintf("/sys/module/%.*s", (int)strcspn(path + 1, "]"), path + 1);
	auto_free char *note = must_asprintf("%s/notes/.note.gnu.build-id", folder);
	auto_close int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || !read_build_id(note, id))
		return false;
	*text = names->sampler->module_text(names->sampler->context, fd);
	return true;
}

static void identify_owner(struct kernel_names *names, struct owner *owner)
{
	struct profile *profile = names->profile;
	const char *path = profile_text(profile, owner->path);
	bool is_image = !strcmp(path, IMAGE_PATH);
	char module_id[2 * MAX_BUILD_ID + 1], *id = is_image ? names->image_id : module_id;

	if (is_image ? *id || read_build_id("/sys/kernel/notes", id)
	             : identify_module(names, path, id, &owner->text)) {
		owner->binary =
			table_intern(&profile->binaries, { .id = profile_string(profile, id),
		                                           .id_kind = ID_BUILD,
		                                           .path = owner->path,
		                                           .flags = BINARY_KERNEL });
		if (is_image)
			owner->text = image_text(names);
		return;
	}

	auto_free char *local_id =
		must_asprintf("%s %s", path, profile_text(profile, profile->recording.kernel));

	owner->binary = profile_add_local(profile, local_id, path, BINARY_KERNEL);
}

static bool is_known_to_be_in_image(const struct kernel_names *names, uint64_t address)
{
	return address - names->image.start < names->image.size;
}

/* As symbol_at, which takes a system call. In the image it leaves out `inside`. */
static struct kernel_symbol recall_symbol(struct kernel_names *names, uint64_t address)
{
	uint32_t known = table_find(&names->remembered, { .address = address });

	if (known != NOT_FOUND)
		return (struct kernel_symbol){
			.function = must_strdup(
				strings_get(&names->functions, names->remembered.at[known].name)),
			.owner = IMAGE_PATH
		};

	struct kernel_symbol symbol = symbol_at(names, address);

	if (symbol.function && !strcmp(symbol.owner, IMAGE_PATH) &&
	    is_known_to_be_in_image(names, address) && names->remembered.len < MAX_REMEMBERED)
		table_intern(&names->remembered,
		             { .address = address,
		               .name = strings_intern(&names->functions, symbol.function) });
	return symbol;
}

static struct location look_up(struct kernel_names *names, uint64_t address)
{
	struct kernel_symbol symbol = recall_symbol(names, address);
	auto_free char *function = symbol.function;
	struct owner *owner =
		table_row(&names->owners, { .path = profile_string(names->profile, symbol.owner),
	                                    .binary = NOT_FOUND });

	if (owner->binary == NOT_FOUND)
		identify_owner(names, owner);

	struct location location = { .offset = address - owner->text.start,
		                     .binary = owner->binary,
		                     .kind = LOCATION_KERNEL,
		                     .site = profile_symbol_site(names->profile, function) };

	if (location.offset >= owner->text.size) {
		location.offset = symbol.inside;
		location.kind = LOCATION_KERNEL_FUNCTION;
		location.key_site = location.site;
	}
	return location;
}

static uint32_t locate(void *state, const struct raw_frame *frame)
{
	struct kernel_names *names = state;
	struct known_address fresh = { .address = frame->address, .location = NOT_FOUND };
	struct known_address *known = is_known_to_be_in_image(names, frame->address)
	                                      ? table_row(&names->in_image, fresh)
	                                      : table_row(&names->known, fresh);

	if (known->location == NOT_FOUND)
		known->location =
			table_intern(&names->profile->locations, look_up(names, frame->address));
	return known->location;
}

static void *open_names(const struct symbolizer_setup *setup)
{
	struct kernel_names *names = must_calloc(1, sizeof(*names));

	names->sampler = &setup->sampler;
	names->profile = setup->profile;
	table_init(&names->remembered, name);
	strings_init(&names->functions);
	table_init(&names->in_image, location);
	table_init(&names->known, location);
	table_init(&names->owners, binary);
	return names;
}

static void forget(void *state)
{
	struct kernel_names *names = state;

	table_free(&names->known);
	table_free(&names->owners);
}

static void restart(void *state, const struct profile *old)
{
	struct kernel_names *names = state;

	table_free(&names->in_image);
}

static void close_names(void *state)
{
	struct kernel_names *names = state;

	table_free(&names->remembered);
	strings_free(&names->functions);
	restart(state, NULL);
	forget(state);
	free(state);
}

const struct symbolizer_ops kernel_symbolizer = {
	.open = open_names,
	.close = close_names,
	.locate = locate,
	.restart = restart,
	.on[SYMBOLIZE_DRAINED] = forget,
};
