#include "import/import.h"

#include <string.h>

#include "profile/capture/capture.h"

/* How much of an input decides its format. */
#define HEAD_SIZE (4 * KIB)

static const struct importer *const importers[] = { &perf_data_importer, &autofdo_text_importer };

static struct error *refuse_compressed(struct cursor head)
{
	static const struct {
		const char *magic, *name, *unpacker;
	} kinds[] = {
		{ "\x1f\x8b", "gzip", "zcat" },
		{ "\x28\xb5\x2f\xfd", "zstd", "zstdcat" },
		{ "\3757zXZ", "xz", "xzcat" },
		{ "BZh", "bzip2", "bzcat" },
	};

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (head.left >= strlen(kinds[i].magic) &&
		    !memcmp(head.at, kinds[i].magic, strlen(kinds[i].magic)))
			return error_new(
				"not a tallyprof capture, but compressed with %s; if it holds a "
				"perf.data or a capture, give it as in `%s FILE | tallyprof report "
				"-`",
				kinds[i].name, kinds[i].unpacker);
	return NULL;
}

/*
 * An input that no importer recognizes is read as a capture, since that reader has the best error
 * messages.
 */
static struct error *read_any(struct stream *input, const struct import_options *options,
                              struct notes *notes, struct profile **out)
{
	struct cursor bytes;

	TRY(stream_peek(input, HEAD_SIZE, &bytes));
	for (size_t i = 0; i < ARRAY_LEN(importers); i++)
		if (importers[i]->recognizes(bytes))
			return importers[i]->read(input, options, notes, out);
	if (!capture_is_gzipped(bytes))
		TRY(refuse_compressed(bytes));
	TRY(stream_rest(input, MAX_WHOLE_INPUT, &bytes));
	return capture_decode(bytes.at, bytes.left, out);
}

struct error *import_file(const char *path, const struct import_options *options,
                          struct notes *notes, struct profile **out)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat status;
	bool is_folder = !is_stdin && !stat(path, &status) && S_ISDIR(status.st_mode);
	auto_free char *file = must_asprintf(is_folder ? "%s/data" : "%s", path);
	AUTO(stream) input = NULL;

	TRY(stream_open(file, &input));
	return error_about(is_stdin ? "standard input" : path,
	                   read_any(input, options, notes, out));
}
