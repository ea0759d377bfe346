#include "import/import.h"

#include <string.h>

#include "profile/capture/capture.h"

static const struct importer *const importers[] = { &autofdo_text_importer };

/*
 * An input that no importer recognizes is read as a capture, since that reader has the best error
 * messages.
 */
static struct error *parse(struct cursor bytes, const struct import_options *options,
                           struct notes *notes, struct profile **out)
{
	for (size_t i = 0; i < ARRAY_LEN(importers); i++)
		if (importers[i]->recognizes(bytes))
			return importers[i]->parse(bytes, options, notes, out);
	return capture_decode(bytes.at, bytes.left, out);
}

struct error *import_file(const char *path, const struct import_options *options,
                          struct notes *notes, struct profile **out)
{
	auto_buffer struct buffer bytes = { 0 };

	TRY(capture_read_bytes(path, &bytes));
	return error_about(strcmp(path, "-") ? path : "standard input",
	                   parse(cursor_over(bytes.data, bytes.len), options, notes, out));
}
