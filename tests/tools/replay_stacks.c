/*
 * replay_stacks PROGRAM ARGUMENT...: single-steps a program from its first instruction to its last.
 * At each, the real BPF unwinder walks its stack, and the result is compared with a shadow stack.
 *
 * Prints "wrong: FRAMES, not FRAMES" for each place where the walk gave a false frame or took a
 * part for the whole, "REASON: FRAMES" for each where it stopped early and said so, and then the
 * totals.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "collect/programs.h"
#include "exit_status.h"
#include "own_collector.h"
#include "pin_tracee.h"
#include "profile/totals.h"
#include "shadow_stack.h"
#include "tracee_mappings.h"

struct reported_place {
	uint64_t ip;
	uint64_t times;
};

struct checker {
	struct tracee tracee;
	shadow_stack shadow;
	tracee_mappings mappings;
	TABLE(struct reported_place) reported;
	uint64_t whole, cut, wrong, signals, deepest;
};

static uint64_t offset_of(uint64_t frame)
{
	return frame & (frame & FRAME_ANONYMOUS ? FRAME_ADDRESS_MASK : FRAME_REMAPPED - 1);
}

static bool is_frame_of(struct checker *checker, uint64_t frame, uint64_t address)
{
	struct mapped_range *range = mapping_of(&checker->mappings, checker->tracee.pid, address);

	if (range && !range->file_id)
		range->file_id = frame >> FRAME_OFFSET_BITS;
	return range && range->file_id == frame >> FRAME_OFFSET_BITS &&
	       offset_of(frame) == address - range->start + range->offset;
}

static void report(struct checker *checker, const struct replayed_stack *walked, bool is_wrong)
{
	if (table_row(&checker->reported, { .ip = checker->tracee.ip })->times++)
		return;
	printf("%s:", is_wrong ? "wrong" : cut_name(walked->cut));
	for (size_t i = 0; is_wrong && i < walked->depth; i++)
		printf(" 0x%" PRIx64 "%s", offset_of(walked->frames[i]),
		       i + 1 < walked->depth ? "" : ", not");
	for (size_t i = 0; i <= checker->shadow.len; i++) {
		uint64_t address = shadow_address(&checker->shadow, &checker->tracee, i);

		print_mapped_address(mapping_of(&checker->mappings, checker->tracee.pid, address),
		                     address);
	}
	putchar('\n');
}

static void compare(struct checker *checker, const struct replayed_stack *walked)
{
	size_t depth = checker->shadow.len + 1;
	bool is_wrong = walked->cut ? walked->depth > depth : walked->depth != depth;

	for (size_t i = 0; !is_wrong && i < walked->depth; i++)
		is_wrong = !is_frame_of(checker, walked->frames[i],
		                        shadow_address(&checker->shadow, &checker->tracee, i));
	++*(is_wrong ? &checker->wrong : walked->cut ? &checker->cut : &checker->whole);
	checker->deepest = depth > checker->deepest ? depth : checker->deepest;
	if (is_wrong || walked->cut)
		report(checker, walked, is_wrong);
}

/* The program's stacks must lie in what is writable when it starts, and that within 1 MiB. */
static struct error *pin_stacks(struct checker *checker, int pipe)
{
	read_mappings(&checker->mappings, checker->tracee.pid);
	vec_each (mapping, &checker->mappings)
		if (mapping->is_writable)
			TRY(pin_tracee(&checker->tracee, pipe, mapping->start,
			               mapping->end - mapping->start));
	return NULL;
}

static struct error *read_walk(int results, struct replayed_stack *out)
{
	return bpf_map_lookup_elem(results, &(uint32_t){ 0 }, out)
	               ? error_new("cannot read the walked stack")
	               : NULL;
}

static struct error *check_each_step(struct checker *checker, int results, char **argv)
{
	struct replayed_stack walked;
	int pins[2];

	if (pipe(pins) || fcntl(pins[1], F_SETPIPE_SZ, MIB) < 0)
		return error_new("cannot make a pipe");
	TRY(tracee_start(&checker->tracee, argv));
	TRY(read_walk(results, &walked));
	TRY(pin_stacks(checker, pins[1])); /* after that read, since it moves the program */
	for (;;) {
		struct tracee before = checker->tracee;

		compare(checker, &walked);
		if (!tracee_step(&checker->tracee))
			return checker->tracee.status ? error_new("%s failed", argv[0]) : NULL;
		TRY(read_walk(results, &walked));
		shadow_update(&checker->shadow, &before, &checker->tracee);
		checker->signals += checker->tracee.entered_handler;
	}
}

static struct error *run(struct checker *checker, char **argv)
{
	struct collector_options options = { .target.command = argv[0],
		                             .unwind_memory = DEFAULT_UNWIND_MEMORY,
		                             .replay = REPLAY_STACKS };
	AUTO(profile) profile = profile_new();
	AUTO(collector) collector = NULL;

	TRY(event_choose("cpu-clock", 1, 0, &options.event, NULL));
	TRY(open_own_collector(&options, profile, &collector));

	struct tallyprof_bpf *bpf = collector_bpf(collector);

	TRY(programs_attach(bpf->progs.replay_stack, &bpf->links.replay_stack));
	return check_each_step(checker, bpf_map__fd(bpf->maps.replayed_stacks), argv);
}

int main(int argc, char **argv)
{
	static struct checker checker;

	table_init(&checker.reported, times);

	int status = exit_status(argc > 1 ? run(&checker, argv + 1) : error_new("wrong arguments"));

	printf("whole=%" PRIu64 " cut=%" PRIu64 " wrong=%" PRIu64 " signals=%" PRIu64
	       " deepest=%" PRIu64 "\n",
	       checker.whole, checker.cut, checker.wrong, checker.signals, checker.deepest);
	return status;
}
