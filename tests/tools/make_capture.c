/* make_capture BINARY OUT: a capture of BINARY from lines of "HEX-ADDRESS COUNT" on standard input.
 */
#include <stdio.h>

#include "profile/capture/capture.h"
#include "symbolize/source_lines.h"

static struct error *make_capture(const char *binary_path, const char *output)
{
	AUTO(profile) profile = profile_new();
	AUTO(image) image = NULL;
	char line[64], *rest;

	TRY(image_open(binary_path, NULL, NULL, &image));

	uint32_t binary = profile_add_file(profile, &image->identity, binary_path);
	struct context context = { .period = 1000000, .comm = profile_string(profile, "made") };

	profile->binaries.at[binary].flags = BINARY_EXECUTABLE | BINARY_LAUNCHED;
	profile->recording = (struct recording){ .event = profile_string(profile, "cpu-clock"),
		                                 .period = context.period,
		                                 .frequency = 1000 };
	table_intern(&profile->contexts, context);
	while (fgets(line, sizeof(line), stdin)) {
		struct location location = { .binary = binary };

		if (!identity_offset_of(&image->identity, strtoull(line, &rest, 16),
		                        &location.offset))
			return error_new("not an address of code: %s", line);

		struct node node = { 0, table_intern(&profile->locations, location) };
		struct sample sample = { .node = table_intern(&profile->nodes, node),
			                 .sums.count = strtoull(rest, NULL, 10) };

		profile_add_sample(profile, sample);
		profile->recording.taken += sample.sums.count;
	}
	TRY(profile_symbolize_image(profile, image, NULL));
	return capture_write(profile, output);
}

int main(int argc, char **argv)
{
	AUTO(error) err = argc == 3 ? make_capture(argv[1], argv[2]) : error_new("wrong arguments");

	if (err)
		fprintf(stderr, "make_capture: %s\n", err->message);
	return err != NULL;
}
