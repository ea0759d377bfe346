#include "collect/kernel_names.h"

#include <string.h>

#include "base/units.h"
#include "os/input.h"
#include "profile/digest.h"
#include "symbolize/source_lines.h"

#define FUNCTION_BITS 16

struct known_address {
	uint64_t address;
	uint64_t location;
};

struct kernel_names {
	struct tallyprof_bpf *bpf;
	struct profile *profile;
	TABLE(struct known_address) known;
	char build_id[2 * MAX_BUILD_ID + 1];
};

struct kernel_names *kernel_names_new(struct tallyprof_bpf *bpf, struct profile *profile)
{
	struct kernel_names *names = must_calloc(1, sizeof(*names));
	auto_buffer struct buffer elf_notes = { 0 };

	names->bpf = bpf;
	names->profile = profile;
	table_init(&names->known, location);
	if (!failed(read_file("/sys/kernel/notes", MIB, &elf_notes)))
		build_id_in_notes(cursor_over(elf_notes.data, elf_notes.len), 4, names->build_id);
	return names;
}

void kernel_names_forget(struct kernel_names *names)
{
	table_free(&names->known);
}

void kernel_names_free(struct kernel_names *names)
{
	if (names)
		kernel_names_forget(names);
	free(names);
}

static uint32_t binary_of(const struct kernel_names *names, const char *path)
{
	struct profile *profile = names->profile;

	if (!strcmp(path, "[kernel]") && *names->build_id) {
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

static bool is_bpf_program(const char *name)
{
	return !strncmp(name, "bpf_prog_", 9) &&
	       strspn(name + 9, "0123456789abcdef") == 2 * BPF_TAG_SIZE;
}

static struct location look_up(const struct kernel_names *names, uint64_t address)
{
	char *name = names->bpf->bss->kernel_symbol, *plus = NULL;
	uint32_t is_written = false;

	if (!failed(programs_run(names->bpf->progs.name_kernel_address, address, &is_written)) &&
	    is_written)
		plus = strstr(name, "+0x");
	if (!plus)
		return (struct location){ 0, binary_of(names, "[unknown kernel code]") };

	const char *owner = strchr(plus, '[');
	uint64_t inside = strtoull(plus + 1, NULL, 16);

	*plus = '\0';
	owner = owner ? owner : is_bpf_program(name) ? "[bpf]" : "[kernel]";

	uint64_t function =
		digest_string(names->profile, profile_string(names->profile, name)) >> 32;

	return (struct location){ (function << FUNCTION_BITS) + inside, binary_of(names, owner),
		                  profile_symbol_site(names->profile, name) };
}

uint32_t kernel_names_locate(struct kernel_names *names, uint64_t address)
{
	struct known_address *known = table_row(&names->known, { address, NOT_FOUND });

	if (known->location == NOT_FOUND)
		known->location = table_intern(&names->profile->locations, look_up(names, address));
	return known->location;
}
