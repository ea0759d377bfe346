/* Reads an input as a profile, whichever of the known formats it is in. */
#pragma once

#include "profile/profile.h"
#include "symbolize/image.h"

struct import_options {
	const struct image *binary; /* what an input that names no binary describes; or NULL */
	bool legacy_addresses;      /* AutoFDO text counts from the first segment's address */
	const char *event; /* which of a perf.data's events to read; NULL to let it choose */
};

/* One input format other than the capture. Each has a file of its own, and a row in import.c. */
struct importer {
	/* Whether the bytes begin as this format does. */
	bool (*recognizes)(struct cursor bytes);
	struct error *(*parse)(struct cursor bytes, const struct import_options *options,
	                       struct notes *notes, struct profile **out);
};

extern const struct importer autofdo_text_importer;

/* "-" is standard input. An error names the file. */
struct error *import_file(const char *path, const struct import_options *options,
                          struct notes *notes, struct profile **out);
