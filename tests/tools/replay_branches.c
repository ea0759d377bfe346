/*
 * replay_branches OUT PROGRAM ARGUMENT...: single-steps a program that is not position-independent,
 * and gives its taken branches to the real BPF code as the hardware would, with a wrong-path entry
 * in each stack. Writes the capture, and prints the same stacks as `perf script` would.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "collect/programs.h"
#include "exit_status.h"
#include "isa/decode.h"
#include "own_collector.h"
#include "profile/capture/capture.h"
#include "stepping.h"

#define DEPTH 32
#define PERIOD 37
#define WRONG_PATH (1 << 24)

struct tracer {
	struct collector *collector;
	struct elf_file *file;
	const struct identity *code;
	struct branch_stack stack;
	uint64_t branches;
};

static struct error *sample(const struct tracer *tracer)
{
	struct branch_stack noisy = tracer->stack;
	struct branch *entries = noisy.newest_first;
	uint32_t is_counted = false;

	printf(" %llx", entries[0].to);
	for (size_t i = 0; i < DEPTH; i++)
		printf(" 0x%llx/0x%llx/P/-/-/0", entries[i].from, entries[i].to);
	putchar('\n');
	memmove(entries + 6, entries + 5, (DEPTH - 5) * sizeof(*entries));
	entries[5] = (struct branch){ .from = entries[9].from,
		                      .to = entries[2].to,
		                      .flags = WRONG_PATH };
	noisy.count = DEPTH + 1;
	TRY(programs_run(collector_bpf(tracer->collector)->progs.replay_branches, (uintptr_t)&noisy,
	                 &is_counted));
	return is_counted ? NULL : error_new("the BPF program could not read the branch stack");
}

static struct error *note_step(struct tracer *tracer, uint64_t from, uint64_t to)
{
	auto_vec instruction_list code = { 0 };
	struct branch *entries = tracer->stack.newest_first;

	if (identity_has_code_at(tracer->code, from))
		decode_code(tracer->file, from, 16, &code);
	if (code.len ? to == from + code.at[0].size && code.at[0].transfer <= TRANSFER_BRANCH
	             : to - from < 16)
		return NULL;
	memmove(entries + 1, entries, DEPTH * sizeof(*entries));
	entries[0] = (struct branch){ .from = from, .to = to };
	return ++tracer->branches % PERIOD ? NULL : sample(tracer);
}

static struct error *single_step(struct tracer *tracer, char **argv)
{
	struct tracee tracee;

	TRY(tracee_start(&tracee, argv));
	for (uint64_t last = tracee.ip; tracee_step(&tracee); last = tracee.ip)
		TRY(note_step(tracer, last, tracee.ip));
	return NULL;
}

static struct error *run(const char *output, char **argv)
{
	struct collector_options options = { .replay = REPLAY_BRANCHES };
	AUTO(profile) profile = profile_new();
	AUTO(image) image = NULL;
	AUTO(elf_file) file = NULL;
	AUTO(collector) collector = NULL;

	TRY(image_open(argv[0], NULL, NULL, &image));
	TRY(elf_file_open(image->fd, &file));

	/* The BPF code looks addresses up in our own mappings. */
	const struct segment *text = &image->identity.code.at[0];
	uint64_t slack = text->address % getpagesize();

	if (mmap((void *)(text->address - slack), text->size + slack, PROT_READ | PROT_EXEC,
	         MAP_PRIVATE | MAP_FIXED_NOREPLACE, image->fd,
	         (off_t)(text->offset - slack)) == MAP_FAILED)
		return error_new("cannot map %s where it was linked", argv[0]);
	TRY(event_choose("cpu-clock", 1, 0, &options.event, NULL));
	TRY(open_own_collector(&options, profile, &collector));
	TRY(single_step(
		&(struct tracer){ .collector = collector, .file = file, .code = &image->identity },
		argv));
	TRY(collector_finish(collector));
	return capture_write(profile, output);
}

int main(int argc, char **argv)
{
	return exit_status(argc > 2 ? run(argv[1], argv + 2) : error_new("wrong arguments"));
}
