/*
 * make_kernel_capture NAME BUILD-ID OUT: a capture of kernel code, such as [kernel] or [overlay],
 * from lines on standard input. "COUNT OFFSET FUNCTION" is a sample, which its caller's offset and
 * function may follow. "range COUNT OFFSET FUNCTION OFFSET FUNCTION" is from branch records.
 */
#include <stdio.h>
#include <string.h>

#include "exit_status.h"
#include "profile/builder.h"
#include "profile/capture/capture.h"

static void add_line(struct profile *profile, uint32_t context, char *line)
{
	bool is_range = *line == 'r';
	uint32_t locations[2] = { 0 };
	struct counted_stack stack = { .context = context,
		                       .locations = locations,
		                       .sums.count =
		                               strtoull(strpbrk(line, "0123456789"), &line, 10) };

	for (char *offset = strtok(line, " \n"); offset && stack.depth < 2;
	     offset = strtok(NULL, " \n"))
		locations[stack.depth++] =
			table_intern(&profile->locations,
		                     { .kind = LOCATION_KERNEL,
		                       .offset = strtoull(offset, NULL, 10),
		                       .site = profile_symbol_site(profile, strtok(NULL, " \n")) });
	if (is_range) {
		profile_add_edge(profile, (struct edge){ .context = context,
		                                         .kind = EDGE_RANGE,
		                                         .from = locations[0],
		                                         .to = locations[1],
		                                         .count = stack.sums.count });
		return;
	}
	builder_add_stack(profile, &stack);
	profile->recording.taken += stack.sums.count;
}

static struct error *make_kernel_capture(const char *name, const char *id, const char *output)
{
	AUTO(profile) profile = profile_new();
	struct sampled_thread thread = { .period = 1000000, .comm = "made" };
	uint32_t context = builder_add_context(profile, &thread);
	char line[256];

	table_intern(&profile->binaries, { .id = profile_string(profile, id),
	                                   .id_kind = ID_BUILD,
	                                   .path = profile_string(profile, name),
	                                   .flags = BINARY_KERNEL });
	profile->recording.event = profile_string(profile, "cpu-clock");
	profile->recording.period = thread.period;
	while (fgets(line, sizeof(line), stdin))
		add_line(profile, context, line);
	return capture_write(profile, output);
}

int main(int argc, char **argv)
{
	return exit_status(argc == 4 ? make_kernel_capture(argv[1], argv[2], argv[3])
	                             : error_new("wrong arguments"));
}
