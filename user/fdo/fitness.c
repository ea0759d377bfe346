#include "fdo/fitness.h"

#include <string.h>

#include "base/units.h"
#include "fdo/line_profile.h"
#include "fdo/probe_table.h"

#define REBUILD "build with " AUTOFDO_FLAGS
#define REBUILD_WITH_PROBES "build all of it with " PROBE_FLAGS
/* How much of the code a profile must be able to describe, and how much needs no remark. */
#define LEAST_PERCENT 25
#define AMPLE_PERCENT 90

/* The bytes of a binary's functions, by what a profile could say of them. */
struct code_census {
	struct debuginfo *info;           /* may be NULL */
	const struct probe_table *probes; /* may be NULL */
	struct source_stack stack;
	TABLE(uint64_t) seen; /* addresses */
	uint64_t all, with_lines, with_lines_alone, with_probes, with_misplaced_probes;
};

/* What the linker adds to every program. Some C libraries ship it with DWARF, and some without. */
static bool is_from_start_files(const char *name)
{
	static const char *const names[] = {
		"_start",
		"_start_c",
		"_init",
		"_fini",
		"_dl_relocate_static_pie",
		"__libc_csu_init",
		"__libc_csu_fini",
		"call_weak_fn",
		"frame_dummy",
		"register_tm_clones",
		"deregister_tm_clones",
		"__do_global_dtors_aux",
	};

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

static bool count_function(const GElf_Sym *symbol, const char *name, void *context)
{
	struct code_census *census = context;
	uint64_t address = symbol->st_value, size = symbol->st_size;
	uint32_t seen = census->seen.len;

	if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || !size || is_from_start_files(name) ||
	    table_intern(&census->seen, address) < seen)
		return false;

	enum probe_presence presence =
		census->probes ? probe_table_presence(census->probes, address) : PROBES_ABSENT;
	bool has_lines = census->info && debuginfo_lookup(census->info, address, &census->stack) &&
	                 source_stack_is_usable(&census->stack);

	census->all += size;
	census->with_lines += has_lines ? size : 0;
	census->with_lines_alone +=
		has_lines && census->stack.is_from_llvm && presence == PROBES_ABSENT ? size : 0;
	census->with_probes += presence == PROBES_PRESENT ? size : 0;
	census->with_misplaced_probes += presence == PROBES_MISPLACED ? size : 0;
	return false;
}

static struct code_census count_code(const struct image *image, struct debuginfo *info,
                                     const struct probe_table *probes)
{
	struct code_census census = { .info = info, .probes = probes };
	AUTO(elf_file) file = NULL;

	table_init_set(&census.seen);
	if (!failed(elf_file_open(image_debug_fd(image), &file)))
		elf_file_visit_symbols(file, count_function, &census);
	table_free(&census.seen);
	vec_free(&census.stack.frames);
	return census;
}

static void check_share(struct checks *checks, const char *name, uint64_t part, uint64_t all,
                        const char *remedy)
{
	double share = percent((double)part, (double)all);
	enum verdict verdict = share < LEAST_PERCENT   ? VERDICT_FAIL
	                       : share < AMPLE_PERCENT ? VERDICT_NOTE
	                                               : VERDICT_OK;

	checks_add(checks, name, verdict, verdict == VERDICT_OK ? NULL : remedy,
	           "in %.1f%% of the code", share);
}

static void note_flow_sensitive(struct checks *checks)
{
	checks_add(checks, "flow-sensitive", VERDICT_NOTE,
	           "use its profile with " FLOW_SENSITIVE_FLAGS,
	           "built with -mllvm -enable-fs-discriminator");
}

static void check_probes(const struct code_census *census, struct checks *checks)
{
	check_share(checks, "pseudo-probes", census->with_probes, census->all,
	            census->with_misplaced_probes > census->all - census->with_probes -
	                                                    census->with_misplaced_probes
	                    ? DO_NOT_SPLIT
	                    : REBUILD_WITH_PROBES);
	if (probe_table_has_calls(census->probes))
		checks_add(checks, "call probes", VERDICT_OK, NULL, "present");
	else
		checks_add(checks, "call probes", VERDICT_FAIL, REBUILD_WITH_PROBES,
		           "none, so a profile would have neither call targets nor inlining");
	if (probe_table_is_flow_sensitive(census->probes))
		note_flow_sensitive(checks);
}

struct unit_census {
	size_t all, usable, from_llvm, with_discriminators;
};

/* Judges each unit by its first function. */
static struct unit_census count_units(struct debuginfo *info)
{
	auto_vec address_list starts = { 0 };
	struct source_stack stack = { 0 };
	struct unit_census census = { 0 };

	debuginfo_list_units(info, &starts);
	vec_each (address, &starts) {
		bool is_found = debuginfo_lookup(info, *address, &stack);

		/* No flag gives functions to assembly, nor to a thunk at the start of a unit. */
		if (stack.is_assembly || (!is_found && stack.describes_functions))
			continue;
		census.all++;
		if (!is_found || !source_stack_is_usable(&stack))
			continue;
		census.usable++;
		census.from_llvm += stack.is_from_llvm;
		census.with_discriminators += stack.is_from_llvm && stack.has_discriminators;
	}
	vec_free(&stack.frames);
	return census;
}

static void check_lines(const struct code_census *code, struct checks *checks)
{
	struct debuginfo *info = code->info;
	struct unit_census census = count_units(info);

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
	/* Without symbols, there is nothing to measure the share by. */
	if (code->all)
		check_share(checks, "source lines", code->with_lines, code->all,
		            "build all of it with " AUTOFDO_FLAGS);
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
	AUTO(probe_table) probes = NULL;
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
	err = probe_table_open(image, NULL, &probes);
	if (err) {
		checks_add(checks, "pseudo-probes", VERDICT_FAIL, NULL, "%s", err->message);
		return;
	}
	err = program_source_open(&source, image, NULL);

	struct code_census census = count_code(image, source.info, probes);

	/* -f llvm chooses in the same way, though by samples and not by bytes. */
	if (probes && census.with_probes >= census.with_lines_alone) {
		check_probes(&census, checks);
		return;
	}
	if (probes)
		checks_add(checks, "pseudo-probes", VERDICT_NOTE, REBUILD_WITH_PROBES,
		           "in only %.1f%% of the code, so a profile may be by source line",
		           percent((double)census.with_probes, (double)census.all));
	if (err) {
		checks_add(checks, "debug info", VERDICT_FAIL, NULL, "%s", err->message);
		return;
	}
	checks_add(checks, "debug info", VERDICT_OK, NULL, "DWARF");
	check_lines(&census, checks);
	if (source.is_flow_sensitive)
		note_flow_sensitive(checks);
}
