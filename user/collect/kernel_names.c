#include "collect/kernel_names.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <string.h>

#include "base/input.h"
#include "base/units.h"
#include "binary/symtab.h"
#include "profile/symbolize.h"

#define KALLSYMS "/proc/kallsyms"
#define REREAD_AFTER_NS (60 * NS_PER_S)
/* kallsyms gives no sizes. A wider gap to the next symbol is taken for the end of the code. */
#define MAX_FUNCTION_SIZE (256 * KIB)
#define MAX_BPF_FUNCTIONS 256

struct listed_symbol {
	uint64_t address;
	uint32_t name, owner; /* offsets in the listing's text; owner 0 is the kernel itself */
	char type;
};

struct listing {
	VEC(struct listed_symbol) symbols;
	struct buffer text;
	uint64_t text_start, text_end;
};

/* Adjoining functions of one owner. */
struct region {
	uint64_t start, end;
	uint64_t base; /* what offsets count from */
	char *owner;   /* NULL for the kernel itself */
};

struct bpf_function {
	uint64_t address, size;
};
typedef VEC(struct bpf_function) bpf_functions;

struct known_address {
	uint64_t address;
	uint64_t location;
};

struct kernel_names {
	struct profile *profile;
	struct notes *notes;
	struct symtab *symbols;
	VEC(struct region) regions;
	TABLE(struct known_address) known;
	uint64_t read_at;
	char build_id[2 * MAX_BUILD_ID + 1];
};

static uint32_t add_text(struct buffer *text, const char *word)
{
	uint32_t offset = text->len;

	buffer_add(text, word, strlen(word) + 1);
	return offset;
}

/* A line is "ADDRESS TYPE NAME" or "ADDRESS TYPE NAME\t[OWNER]". */
static void parse_line(struct listing *listing, char *line)
{
	char *rest;
	struct listed_symbol symbol = { .address = strtoull(line, &rest, 16) };

	if (!symbol.address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
		return;
	symbol.type = rest[1];
	rest += 3;

	const char *name = strsep(&rest, "\t\n"), *owner = strsep(&rest, "\n");

	if (!strcmp(name, "_stext"))
		listing->text_start = symbol.address;
	if (!strcmp(name, "_etext"))
		listing->text_end = symbol.address;
	symbol.name = add_text(&listing->text, name);
	symbol.owner = owner && *owner ? add_text(&listing->text, owner) : 0;
	vec_push(&listing->symbols, symbol);
}

static void read_listing(struct listing *listing, size_t max_lines)
{
	FILE *file = fopen(KALLSYMS, "re");
	auto_free char *line = NULL;
	size_t capacity = 0;

	add_text(&listing->text, "");
	if (!file)
		return;
	while (max_lines-- && getline(&line, &capacity, file) > 0)
		parse_line(listing, line);
	fclose(file);
	vec_sort(&listing->symbols, compare_leading_u64);
}

static void listing_free(struct listing *listing)
{
	vec_free(&listing->symbols);
	buffer_free(&listing->text);
}

bool kernel_names_are_visible(void)
{
	struct listing listing = { 0 };

	read_listing(&listing, 4096); /* per-CPU data may come first */

	bool visible = listing.symbols.len > 0;

	listing_free(&listing);
	return visible;
}

/* BPF programs come and go between their neighbours, so only their true sizes are safe. */
static void list_bpf_functions(bpf_functions *out)
{
	for (uint32_t id = 0; !bpf_prog_get_next_id(id, &id);) {
		uint64_t addresses[MAX_BPF_FUNCTIONS] = { 0 };
		uint32_t sizes[MAX_BPF_FUNCTIONS] = { 0 };
		struct bpf_prog_info info = {
			.nr_jited_ksyms = MAX_BPF_FUNCTIONS,
			.jited_ksyms = (uintptr_t)addresses,
			.nr_jited_func_lens = MAX_BPF_FUNCTIONS,
			.jited_func_lens = (uintptr_t)sizes,
		};
		uint32_t size = sizeof(info);
		auto_close int fd = bpf_prog_get_fd_by_id(id);

		if (fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &size))
			for (size_t i = 0; i < MAX_BPF_FUNCTIONS && addresses[i]; i++)
				vec_push(out, { addresses[i], sizes[i] });
	}
	vec_sort(out, compare_leading_u64);
}

static uint64_t size_of(const struct listing *listing, const struct listed_symbol *symbol,
                        const bpf_functions *programs)
{
	const struct listed_symbol *next = symbol,
				   *end = listing->symbols.at + listing->symbols.len;
	const char *text = listing->text.data, *owner = text + symbol->owner;

	if (!strcmp(owner, "[bpf]")) {
		const struct bpf_function *function = vec_floor(programs, symbol->address);

		return function && function->address == symbol->address ? function->size : 0;
	}
	/* Past _etext lies start-up code, whose memory has been given to others. */
	if (!*owner && symbol->address >= listing->text_end)
		return 0;
	while (next < end && next->address == symbol->address)
		next++;
	if (next < end && !strcmp(text + next->owner, owner) &&
	    next->address - symbol->address <= MAX_FUNCTION_SIZE)
		return next->address - symbol->address;
	return getpagesize() - symbol->address % getpagesize();
}

static void extend_regions(struct kernel_names *names, const struct listing *listing,
                           const struct listed_symbol *symbol, uint64_t size)
{
	struct region *last =
		names->regions.len ? &names->regions.at[names->regions.len - 1] : NULL;
	const char *owner = listing->text.data + symbol->owner;
	struct region region = { symbol->address, symbol->address + size, listing->text_start,
		                 NULL };

	if (last && symbol->address <= last->end &&
	    !strcmp(last->owner ? last->owner : "", owner)) {
		last->end = region.end;
		return;
	}
	if (*owner) {
		region.base = symbol->address;
		region.owner = strcmp(owner, "[bpf]") != 0
		                       ? must_strdup(owner)
		                       : must_asprintf("[%s]", listing->text.data + symbol->name);
	}
	vec_push(&names->regions, region);
}

static void forget_symbols(struct kernel_names *names)
{
	vec_each (region, &names->regions)
		free(region->owner);
	vec_free(&names->regions);
	table_free(&names->known);
	symtab_free(take(names->symbols));
}

static void read_symbols(struct kernel_names *names)
{
	auto_vec bpf_functions programs = { 0 };
	struct listing listing = { 0 };

	forget_symbols(names);
	names->symbols = symtab_new();
	names->read_at = clock_ns(CLOCK_MONOTONIC);
	read_listing(&listing, SIZE_MAX);
	list_bpf_functions(&programs);
	if (!listing.symbols.len)
		notes_add(names->notes, "kernel frames are unnamed: " KALLSYMS " hides its "
		                        "addresses; see kernel.kptr_restrict and CAP_SYSLOG");
	vec_each (symbol, &listing.symbols) {
		const char *name = listing.text.data + symbol->name;
		uint64_t size = size_of(&listing, symbol, &programs);

		if (!size)
			continue;
		/* Markers such as _stext and __entry_text_start share a function's address. */
		symtab_add(names->symbols, symbol->address, size, name,
		           2 * (255 - strspn(name, "_")) + (symbol->type == 'T'));
		extend_regions(names, &listing, symbol, size);
	}
	symtab_seal(names->symbols);
	listing_free(&listing);
}

struct kernel_names *kernel_names_new(struct profile *profile, struct notes *notes)
{
	struct kernel_names *names = must_calloc(1, sizeof(*names));
	auto_buffer struct buffer elf_notes = { 0 };

	names->profile = profile;
	names->notes = notes;
	table_init(&names->known, location);
	if (!failed(read_file("/sys/kernel/notes", MIB, &elf_notes)))
		build_id_in_notes(cursor_over(elf_notes.data, elf_notes.len), 4, names->build_id);
	return names;
}

void kernel_names_free(struct kernel_names *names)
{
	if (names)
		forget_symbols(names);
	free(names);
}

static const struct region *region_of(const struct kernel_names *names, uint64_t address)
{
	const struct region *region = vec_floor(&names->regions, address);

	return region && address < region->end ? region : NULL;
}

static uint32_t binary_of(struct kernel_names *names, const struct region *region)
{
	struct profile *profile = names->profile;
	const char *path = !region         ? "[unknown kernel code]"
	                   : region->owner ? region->owner
	                                   : "[kernel]";

	if (region && !region->owner && *names->build_id) {
		struct binary kernel = { .id = profile_string(profile, names->build_id),
			                 .id_kind = ID_BUILD,
			                 .path = profile_string(profile, path),
			                 .flags = BINARY_KERNEL };

		return table_intern(&profile->binaries, kernel);
	}

	auto_free char *id =
		must_asprintf("%s %s", path, profile_text(profile, profile->recording.kernel));

	return profile_add_local(profile, id, path, BINARY_KERNEL);
}

uint32_t kernel_names_locate(struct kernel_names *names, uint64_t address)
{
	uint32_t index = table_find(&names->known, { .address = address });

	if (index != NOT_FOUND)
		return names->known.at[index].location;
	/* An unknown address may be in a module or program that was loaded since. */
	if (!names->symbols || (names->regions.len && !region_of(names, address) &&
	                        clock_ns(CLOCK_MONOTONIC) - names->read_at > REREAD_AFTER_NS))
		read_symbols(names);

	const struct region *region = region_of(names, address);
	struct location location = {
		.offset = region ? address - region->base : address,
		.binary = binary_of(names, region),
		.site = profile_symbol_site(names->profile,
		                            symtab_lookup(names->symbols, address, NULL)),
	};

	index = table_intern(&names->profile->locations, location);
	table_intern(&names->known, { address, index });
	return index;
}

void kernel_names_renew(struct kernel_names *names)
{
	table_free(&names->known);
}
