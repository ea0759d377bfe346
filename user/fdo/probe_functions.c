#include "fdo/probe_functions.h"

#include "fdo/probe_section.h"

static struct error *visit_in(int fd, probed_function_visitor visit, void *context,
                              bool *has_probes)
{
	AUTO(elf_file) file = NULL;

	TRY(elf_file_open(fd, &file));

	struct cursor section = elf_file_bytes(file, PROBE_DESCRIPTOR_SECTION);

	TRY(take(file->section_error));
	*has_probes = section.left;
	while (section.left) {
		struct probe_descriptor function;

		TRY(error_about("section " PROBE_DESCRIPTOR_SECTION,
		                probe_descriptor_read(&section, &function)));

		auto_free char *name =
			must_asprintf("%.*s", (int)function.name_size, function.name);

		visit(name, function.checksum, context);
	}
	return NULL;
}

struct error *probes_visit_functions(const struct image *image, probed_function_visitor visit,
                                     void *context, bool *has_probes)
{
	struct error *err = visit_in(image->fd, visit, context, has_probes);

	if (!err && !*has_probes && image->debug.fd >= 0)
		err = visit_in(image->debug.fd, visit, context, has_probes);
	return error_about(image->path, err);
}
