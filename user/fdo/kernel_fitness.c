#include "fdo/kernel_fitness.h"

#include "elf/kernel_tables.h"

void kernel_fitness_check(const struct image *image, struct checks *checks)
{
	auto_kernel_tables struct kernel_tables tables = { 0 };
	__attribute__((cleanup(notes_free))) struct notes faults = { 0 };
	AUTO(elf_file) code = NULL;
	AUTO(elf_file) symbols = NULL;

	if (image->identity.is_content_hash)
		checks_add(checks, "kernel", VERDICT_FAIL, "link with --build-id",
		           "without a build ID, its samples have no addresses");
	if (failed(elf_file_open(image->fd, &code)) || !elf_file_section(code, ".text", NULL) ||
	    failed(elf_file_open(image_debug_fd(image), &symbols)))
		return;
	kernel_tables_read(&tables, code, symbols, image->path, &faults);
	if (faults.lines.len)
		checks_add(checks, "patched code", VERDICT_NOTE, NULL, "%s", faults.lines.at[0]);
	else
		checks_add(checks, "patched code", VERDICT_OK, NULL,
		           "%zu jump labels, %zu alternatives, %zu exception fix-ups",
		           tables.jump_labels.len, tables.alternatives.len, tables.fixups.len);
}
