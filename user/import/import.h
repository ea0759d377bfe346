/* Reads an input as a profile, whichever of the known formats it is in. */
#pragma once

#include "base/units.h"
#include "import/stream.h"
#include "profile/profile.h"
#include "symbolize/image.h"

/* The limit for a format that is read into memory as a whole. */
#define MAX_WHOLE_INPUT GIB

struct import_options {
	const struct image *binary; /* what an input that names no binary describes; or NULL */
	bool legacy_addresses;      /* AutoFDO text counts from the first segment's address */
	const char *event; /* which of a perf.data's events to read; NULL to let it choose */
	/* Where else the binaries that a perf.data names may be found. Each may be empty. */
	struct image *const *copies;
	size_t copy_count;
	const char *binary_dir;
	const struct debug_search *search;
};

/* One input format other than the capture. Each has a file of its own, and a row in import.c. */
struct importer {
	/* Whether an input that begins with these bytes is of this format. */
	bool (*recognizes)(struct cursor bytes);
	struct error *(*read)(struct stream *input, const struct import_options *options,
	                      struct notes *notes, struct profile **out);
};

extern const struct importer autofdo_text_importer, perf_data_importer;

/* What autofdo_text_importer does with the bytes that it has read. */
struct error *autofdo_text_parse(struct cursor bytes, const struct import_options *options,
                                 struct notes *notes, struct profile **out);

/*
 * "-" is standard input. A directory is one that `perf record` has written. An error names the
 * file.
 */
struct error *import_file(const char *path, const struct import_options *options,
                          struct notes *notes, struct profile **out);
