/*
 * A perf.data, through to the formats. Its paths are looked up in a folder of our own, where
 * /program is the specimen, and /kcore_dir/kallsyms is what follows "KALLSYMS" in the input.
 */
#include <sys/mman.h>

#include "exporting.h"
#include "import/perf/convert.h"
#include "input_files.h"
#include "os/input.h"
#include "profile/capture/capture.h"
#include "profile/totals.h"

#define SEPARATOR "KALLSYMS"
#define SYMBOLS "kcore_dir/kallsyms"

static void remove_symbols(void)
{
	unlinkat(input_place.root, SYMBOLS, 0);
	unlinkat(input_place.root, "kcore_dir", AT_REMOVEDIR);
}

static void make_root(void)
{
	auto_buffer struct buffer program = { 0 };

	REQUIRE(!failed(read_file(specimen()->path, MIB, &program)));
	close(input_files_write((const uint8_t *)program.data, program.len));
	REQUIRE(!mkdirat(input_place.root, "kcore_dir", 0700) && !atexit(remove_symbols));
}

/* NULL if it is refused. */
static struct profile *import(const uint8_t *data, size_t size)
{
	int fd = memfd_create("perf.data", MFD_CLOEXEC);
	AUTO(stream) input = NULL;
	AUTO(perf_recording) recording = NULL;
	struct profile *profile = NULL;

	REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size);
	REQUIRE(!failed(stream_adopt(fd, "-", &input)));
	if (failed(perf_recording_read(input, &recording)))
		return NULL;
	recording->is_in_folder = true;
	error_free(perf_recording_convert(recording, &(struct import_options){ .event = NULL },
	                                  input_place.root, NULL, &profile));
	return profile;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *symbols = memmem(data, size, SEPARATOR, strlen(SEPARATOR));
	size_t own_size = symbols ? (size_t)(symbols - data) : size;

	if (!input_folder)
		make_root();
	close(input_file_write(SYMBOLS, data + own_size, size - own_size));

	AUTO(profile) profile = import(data, own_size);
	AUTO(profile) decoded = NULL;
	auto_buffer struct buffer capture = { 0 };

	if (!profile)
		return 0;

	struct totals totals = profile_totals(profile);

	REQUIRE(profile->recording.taken == totals.samples + totals.lost);
	capture_encode(profile, &capture);
	REQUIRE(!failed(capture_decode(capture.data, capture.len, &decoded)));
	export_as("folded", profile, NULL, &(struct export_options){ .raw_counts = false });
	export_as("pprof", profile, NULL, &(struct export_options){ .raw_counts = false });
	export_for_compilers(profile, specimen());
	return 0;
}
