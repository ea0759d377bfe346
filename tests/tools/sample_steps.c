/*
 * sample_steps OUT PROGRAM ARGUMENT...: single-steps a program that is not position-independent,
 * and writes the capture that a perfect timer would give on a CPU where every instruction takes
 * equally long. So the samples are the same on every run. Frames outside the program are left out.
 */
#include "exit_status.h"
#include "profile/builder.h"
#include "profile/capture/capture.h"
#include "shadow_stack.h"
#include "symbolize/source_lines.h"

#define SAMPLES_PER_STEP 10
#define MAX_DEPTH 64

struct sampling {
	struct profile *profile;
	const struct identity *code;
	uint32_t binary, context;
};

static void add_sample(const struct sampling *sampling, const shadow_stack *shadow,
                       const struct tracee *tracee)
{
	uint32_t locations[MAX_DEPTH];
	struct counted_stack stack = { .context = sampling->context,
		                       .locations = locations,
		                       .sums.count = SAMPLES_PER_STEP };
	struct location location = { .binary = sampling->binary };

	while (stack.depth < MAX_DEPTH && stack.depth <= shadow->len &&
	       identity_offset_of(sampling->code, shadow_address(shadow, tracee, stack.depth),
	                          &location.offset))
		locations[stack.depth++] = table_intern(&sampling->profile->locations, location);
	if (!stack.depth)
		return;
	builder_add_stack(sampling->profile, &stack);
	sampling->profile->recording.taken += stack.sums.count;
}

static struct error *run(const char *output, char **argv)
{
	AUTO(profile) profile = profile_new();
	AUTO(image) image = NULL;
	auto_vec shadow_stack shadow = { 0 };
	struct sampled_thread thread = { .period = 1000000, .comm = "stepped" };
	struct tracee tracee;

	TRY(image_open(argv[0], NULL, NULL, &image));

	struct sampling sampling = { .profile = profile,
		                     .code = &image->identity,
		                     .binary = profile_add_file(profile, &image->identity, argv[0]),
		                     .context = builder_add_context(profile, &thread) };

	profile->binaries.at[sampling.binary].flags = BINARY_EXECUTABLE | BINARY_LAUNCHED;
	profile->recording = (struct recording){ .event = profile_string(profile, "cpu-clock"),
		                                 .period = thread.period,
		                                 .frequency = 1000 };
	TRY(tracee_start(&tracee, argv));
	for (struct tracee before = tracee; tracee_step(&tracee); before = tracee) {
		shadow_update(&shadow, &before, &tracee);
		add_sample(&sampling, &shadow, &tracee);
	}
	TRY(profile_symbolize_image(profile, image, NULL));
	return capture_write(profile, output);
}

int main(int argc, char **argv)
{
	return exit_status(argc > 2 ? run(argv[1], argv + 2) : error_new("wrong arguments"));
}
