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

#include "base/units.h"
#include "collect/collector.h"
#include "collect/programs.h"
#include "os/input.h"
#include "profile/totals.h"
#include "shadow_stack.h"

struct mapped_code {
	uint64_t start, end;
	uint64_t offset;  /* in its file; the address itself if it has none */
	uint64_t file_id; /* as the BPF code first gave it, or 0 */
	char name[64];
};

struct reported_place {
	uint64_t ip;
	uint64_t times;
};

struct checker {
	struct tracee tracee;
	shadow_stack shadow;
	VEC(struct mapped_code) mappings;
	TABLE(struct reported_place) reported;
	uint64_t whole, cut, wrong, signals, deepest;
};

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void add_mapping(struct checker *checker, char *line)
{
	struct mapped_code code = { .start = strtoull(line, &line, 16) };
	const char *name = strrchr(line, '/') ? strrchr(line, '/') + 1 : strchr(line, '[');

	code.end = strtoull(line + 1, &line, 16);
	code.offset = name ? strtoull(line + 5, NULL, 16) : code.start;
	snprintf(code.name, sizeof(code.name), "%s", name ? name : "[anonymous]");
	if (line[3] == 'x')
		vec_push(&checker->mappings, code);
}

static struct mapped_code *known_mapping(const struct checker *checker, uint64_t address)
{
	vec_each (code, &checker->mappings)
		if (address >= code->start && address < code->end)
			return code;
	return NULL;
}

static struct mapped_code *mapping_of(struct checker *checker, uint64_t address)
{
	if (known_mapping(checker, address))
		return known_mapping(checker, address);

	auto_free char *path = must_asprintf("/proc/%d/maps", checker->tracee.pid);
	auto_buffer struct buffer maps = { 0 };

	error_free(read_file(path, MIB, &maps));
	checker->mappings.len = 0;
	for (char *rest = maps.data, *line; (line = strsep(&rest, "\n")) && *line;)
		add_mapping(checker, line);
	return known_mapping(checker, address);
}

static uint64_t offset_of(uint64_t frame)
{
	return frame & (frame & FRAME_ANONYMOUS ? FRAME_ADDRESS_MASK : FRAME_REMAPPED - 1);
}

static bool is_frame_of(struct checker *checker, uint64_t frame, uint64_t address)
{
	struct mapped_code *code = mapping_of(checker, address);

	if (code && !code->file_id)
		code->file_id = frame >> FRAME_OFFSET_BITS;
	return code && code->file_id == frame >> FRAME_OFFSET_BITS &&
	       offset_of(frame) == address - code->start + code->offset;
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
		const struct mapped_code *code = mapping_of(checker, address);

		printf(" %s+0x%" PRIx64, code ? code->name : "",
		       code ? address - code->start + code->offset : address);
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

static struct error *check_each_step(struct checker *checker, int results, char **argv)
{
	struct replayed_stack walked;

	TRY(tracee_start(&checker->tracee, argv));
	for (;;) {
		struct tracee before = checker->tracee;

		if (bpf_map_lookup_elem(results, &(uint32_t){ 0 }, &walked))
			return error_new("cannot read the walked stack");
		compare(checker, &walked);
		if (!tracee_step(&checker->tracee))
			return checker->tracee.status ? error_new("%s failed", argv[0]) : NULL;
		shadow_update(&checker->shadow, &before, &checker->tracee);
		checker->signals += checker->tracee.entered_handler;
	}
}

static struct error *run(struct checker *checker, char **argv)
{
	pid_t self = getpid();
	struct collector_options options = {
		.target = { .pids = { .at = &self, .len = 1 }, .command = argv[0] },
		.memory_limit = GIB,
		.unwind_memory = DEFAULT_UNWIND_MEMORY,
		.replay = REPLAY_STACKS,
	};
	AUTO(profile) profile = profile_new();
	AUTO(collector) collector = NULL;

	TRY(event_choose("cpu-clock", 1, 0, &options.event, NULL));
	TRY(collector_open(&options, profile, NULL, &collector));

	struct tallyprof_bpf *bpf = collector_bpf(collector);

	TRY(programs_attach(bpf->progs.replay_stack, &bpf->links.replay_stack));
	return check_each_step(checker, bpf_map__fd(bpf->maps.replayed_stacks), argv);
}

int main(int argc, char **argv)
{
	static struct checker checker;

	table_init(&checker.reported, times);

	AUTO(error) err = argc > 1 ? run(&checker, argv + 1) : error_new("wrong arguments");

	if (err)
		fprintf(stderr, "replay_stacks: %s\n", err->message);
	printf("whole=%" PRIu64 " cut=%" PRIu64 " wrong=%" PRIu64 " signals=%" PRIu64
	       " deepest=%" PRIu64 "\n",
	       checker.whole, checker.cut, checker.wrong, checker.signals, checker.deepest);
	return err != NULL;
}
