/*
 * make_capture BINARY OUT: a capture of BINARY from lines of "HEX-ADDRESS COUNT" on standard input.
 * After the count may come the address of the sample's caller. MADE_PROGRAM in the environment
 * names the process's program; a BINARY of another name is then one of its libraries. With
 * MADE_WEIGHT, each sample stands for so many periods.
 */
#include <stdio.h>
#include <string.h>

#include "exit_status.h"
#include "profile/builder.h"
#include "profile/capture/capture.h"
#include "symbolize/source_lines.h"

#define PERIOD_NS UINT64_C(1000000)

static struct error *make_capture(const char *binary_path, const char *output)
{
	AUTO(profile) profile = profile_new();
	AUTO(image) image = NULL;
	char line[64], *rest;

	TRY(image_open(binary_path, NULL, NULL, &image));

	uint32_t binary = profile_add_file(profile, &image->identity, binary_path);
	struct sampled_thread thread = { .period = PERIOD_NS *
		                                   strtoull(getenv("MADE_WEIGHT") ?: "1", NULL, 10),
		                         .comm = "made",
		                         .program = getenv("MADE_PROGRAM") };
	uint32_t context = builder_add_context(profile, &thread);

	if (!thread.program || !strcmp(thread.program, binary_path))
		profile->binaries.at[binary].flags = BINARY_EXECUTABLE | BINARY_LAUNCHED;
	profile->recording = (struct recording){ .event = profile_string(profile, "cpu-clock"),
		                                 .period = PERIOD_NS,
		                                 .frequency = 1000 };
	while (fgets(line, sizeof(line), stdin)) {
		uint64_t leaf = strtoull(line, &rest, 16), count = strtoull(rest, &rest, 10);
		uint64_t addresses[] = { leaf, strtoull(rest, NULL, 16) };
		uint32_t locations[ARRAY_LEN(addresses)];
		struct counted_stack stack = { .context = context,
			                       .locations = locations,
			                       .depth = addresses[1] ? 2 : 1,
			                       .sums.count = count };

		for (size_t i = 0; i < stack.depth; i++) {
			struct location location = { .binary = binary };

			if (!identity_offset_of(&image->identity, addresses[i], &location.offset))
				return error_new("not an address of code: %s", line);
			locations[i] = table_intern(&profile->locations, location);
		}
		builder_add_stack(profile, &stack);
		profile->recording.taken += stack.sums.count;
	}
	TRY(profile_symbolize_image(profile, image, NULL));
	return capture_write(profile, output);
}

int main(int argc, char **argv)
{
	return exit_status(argc == 3 ? make_capture(argv[1], argv[2])
	                             : error_new("wrong arguments"));
}
