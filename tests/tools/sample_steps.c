/*
 * sample_steps [--traces] OUT PROGRAM ARGUMENT...: single-steps a program that is not
 * position-independent, and writes the capture that a perfect timer would give on a CPU where every
 * instruction takes equally long. So the samples are the same on every run. Frames outside the
 * program are left out.
 *
 * With --traces, every sample also has a look-ahead trace. The CPU is then one on which an
 * instruction takes longer the higher its address is, up to fivefold within 256 bytes, so the
 * samples mislead.
 */
#include <string.h>

#include "exit_status.h"
#include "isa/decode.h"
#include "profile/builder.h"
#include "profile/capture/capture.h"
#include "shadow_stack.h"
#include "symbolize/source_lines.h"

#define SAMPLES_PER_STEP 10
#define MAX_DEPTH 64
#define TRACE_LENGTH 256

struct sampling {
	struct profile *profile;
	const struct identity *code;
	uint32_t binary, context;
	bool has_traces;
};

static uint64_t samples_at(const struct sampling *sampling, uint64_t address)
{
	return sampling->has_traces ? 2 + address % 256 / 29 : SAMPLES_PER_STEP;
}

static void add_sample(const struct sampling *sampling, const shadow_stack *shadow,
                       const struct tracee *tracee)
{
	uint32_t locations[MAX_DEPTH];
	struct counted_stack stack = { .context = sampling->context,
		                       .locations = locations,
		                       .sums.count = samples_at(sampling, tracee->ip) };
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

static void add_edge(const struct sampling *sampling, enum edge_kind kind, uint64_t from,
                     uint64_t to, uint64_t count)
{
	struct location start = { .binary = sampling->binary }, end = start;

	if (count && identity_offset_of(sampling->code, from, &start.offset) &&
	    identity_offset_of(sampling->code, to, &end.offset))
		profile_add_edge(
			sampling->profile,
			(struct edge){ .context = sampling->context,
		                       .kind = kind,
		                       .from = table_intern(&sampling->profile->locations, start),
		                       .to = table_intern(&sampling->profile->locations, end),
		                       .count = count });
}

static bool jumps(struct elf_file *file, uint64_t from, uint64_t to)
{
	auto_vec instruction_list code = { 0 };

	decode_code(file, from, 16, &code);
	return !code.len || to != from + code.at[0].size || code.at[0].transfer > TRANSFER_BRANCH;
}

/*
 * A range is in the traces of the samples on it, and of those in the TRACE_LENGTH steps before it.
 */
static void add_traces(const struct sampling *sampling, struct elf_file *file,
                       const address_list *steps)
{
	for (size_t first = 0, last = 0; last + 1 < steps->len; last++) {
		uint64_t earlier = 0, own = 0;

		if (!jumps(file, steps->at[last], steps->at[last + 1]))
			continue;
		for (size_t i = first > TRACE_LENGTH ? first - TRACE_LENGTH : 0; i < first; i++)
			earlier += samples_at(sampling, steps->at[i]);
		for (size_t i = first; i <= last; i++) {
			own += samples_at(sampling, steps->at[i]);
			add_edge(sampling, EDGE_FIRST_RANGE, steps->at[i], steps->at[last],
			         samples_at(sampling, steps->at[i]));
		}
		add_edge(sampling, EDGE_TRACED_RANGE, steps->at[first], steps->at[last], earlier);
		add_edge(sampling, EDGE_TRACED_BRANCH, steps->at[last], steps->at[last + 1],
		         earlier + own);
		first = last + 1;
	}
}

static struct error *run(bool has_traces, const char *output, char **argv)
{
	AUTO(profile) profile = profile_new();
	AUTO(image) image = NULL;
	AUTO(elf_file) file = NULL;
	auto_vec address_list steps = { 0 };
	auto_vec shadow_stack shadow = { 0 };
	struct sampled_thread thread = { .period = 1000000, .comm = "stepped" };
	struct tracee tracee;

	TRY(image_open(argv[0], NULL, NULL, &image));
	TRY(elf_file_open(image->fd, &file));

	struct sampling sampling = { .profile = profile,
		                     .code = &image->identity,
		                     .binary = profile_add_file(profile, &image->identity, argv[0]),
		                     .context = builder_add_context(profile, &thread),
		                     .has_traces = has_traces };

	profile->binaries.at[sampling.binary].flags = BINARY_EXECUTABLE | BINARY_LAUNCHED;
	profile->recording = (struct recording){ .event = profile_string(profile, "cpu-clock"),
		                                 .period = thread.period,
		                                 .frequency = 1000 };
	TRY(tracee_start(&tracee, argv));
	for (struct tracee before = tracee; tracee_step(&tracee); before = tracee) {
		shadow_update(&shadow, &before, &tracee);
		add_sample(&sampling, &shadow, &tracee);
		if (has_traces && identity_has_code_at(sampling.code, tracee.ip))
			vec_push(&steps, tracee.ip);
	}
	add_traces(&sampling, file, &steps);
	TRY(profile_symbolize_image(profile, image, NULL));
	return capture_write(profile, output);
}

int main(int argc, char **argv)
{
	int has_traces = argc > 1 && !strcmp(argv[1], "--traces");

	argv += has_traces;
	return exit_status(argc - has_traces > 2 ? run(has_traces, argv[1], argv + 2)
	                                         : error_new("wrong arguments"));
}
