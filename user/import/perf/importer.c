/* Reads the recordings of `perf record`. See docs/perf-data.md. */
#include "import/perf/convert.h"
#include "os/input.h"

static struct error *read_perf_data(struct stream *input, const struct import_options *options,
                                    struct notes *notes, struct profile **out)
{
	AUTO(perf_recording) recording = NULL;

	TRY(perf_recording_read(input, &recording));
	return perf_recording_convert(recording, options, OWN_ROOT, notes, out);
}

const struct importer perf_data_importer = {
	.recognizes = header_has_magic,
	.read = read_perf_data,
};
