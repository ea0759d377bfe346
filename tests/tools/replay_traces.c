/*
 * replay_traces EVERY STEPS PROGRAM ARGUMENT...: single-steps a program to its end, or for STEPS
 * instructions. Before one instruction in EVERY, the real BPF code looks ahead, and each
 * instruction that it foresees is compared with the one that the program then runs.
 *
 * Prints "wrong: ..." for each trace that went astray, "REASON: PLACE COUNT" for each place where
 * traces ended early, and then the totals. `counted` is how many traces and taken branches the
 * profile has.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "collect/programs.h"
#include "exit_status.h"
#include "own_collector.h"
#include "profile/totals.h"
#include "tracee_mappings.h"

#define LENGTH 256

struct prediction {
	struct replayed_trace *trace;
	uint64_t checked; /* instructions */
};

struct ending {
	uint64_t address, end;
	uint64_t traces;
};

struct checker {
	struct tracee tracee;
	tracee_mappings mappings;
	VEC(struct prediction) pending;
	TABLE(struct ending) endings;
	uint64_t traces, whole, instructions, wrong;
};

static void print_place(struct checker *checker, uint64_t address)
{
	print_mapped_address(mapping_of(&checker->mappings, checker->tracee.pid, address), address);
}

/*
 * A repeating instruction takes a step for each element, and a turn of the interpreter for several.
 */
static void drop_repeats(struct replayed_trace *trace)
{
	size_t kept = 0;

	for (size_t i = 0; i < trace->instructions; i++)
		if (!kept || trace->addresses[i] != trace->addresses[kept - 1])
			trace->addresses[kept++] = trace->addresses[i];
	trace->instructions = kept;
}

static void add_prediction(struct checker *checker, struct replayed_trace *trace)
{
	drop_repeats(trace);

	size_t size = offsetof(struct replayed_trace, addresses[trace->instructions]);
	uint64_t last = trace->instructions ? trace->addresses[trace->instructions - 1] : 0;

	if (!trace->instructions)
		return;
	checker->traces++;
	checker->whole += trace->end == END_LENGTH;
	vec_push(&checker->pending, { .trace = memcpy(must_calloc(1, size), trace, size) });
	if (trace->end == END_LENGTH)
		return;
	mapping_of(&checker->mappings, checker->tracee.pid, last); /* while it is there */
	table_row(&checker->endings, { .address = last, .end = trace->end })->traces++;
}

/* Compares every pending prediction with where the program is now. */
static void check_predictions(struct checker *checker)
{
	size_t kept = 0;

	vec_each (prediction, &checker->pending) {
		const __u64 *addresses = prediction->trace->addresses;
		bool is_right = addresses[prediction->checked] == checker->tracee.ip;

		if (checker->tracee.entered_handler) { /* no trace can foresee a signal */
			free(prediction->trace);
			continue;
		}
		if (prediction->checked &&
		    addresses[prediction->checked - 1] == checker->tracee.ip) {
			checker->pending.at[kept++] = *prediction;
			continue;
		}
		checker->instructions += is_right;
		if (!is_right) {
			checker->wrong++;
			printf("wrong:");
			print_place(checker, addresses[prediction->checked]);
			printf(", not");
			print_place(checker, checker->tracee.ip);
			printf(", %" PRIu64 " after", prediction->checked);
			print_place(checker, addresses[0]);
			putchar('\n');
		}
		if (is_right && ++prediction->checked < prediction->trace->instructions)
			checker->pending.at[kept++] = *prediction;
		else
			free(prediction->trace);
	}
	checker->pending.len = kept;
}

static struct error *check_each_step(struct checker *checker, struct replayed_trace *trace,
                                     uint64_t every, uint64_t steps, char **argv)
{
	TRY(tracee_start(&checker->tracee, argv));
	for (uint64_t step = 0; step < steps || checker->pending.len; step++) {
		bool is_wanted = step < steps && step % every == 0;

		trace->is_wanted = is_wanted;
		if (!tracee_step(&checker->tracee))
			return checker->tracee.status ? error_new("%s failed", argv[0]) : NULL;
		if (trace->is_wanted)
			return error_new("the BPF program did not run");
		if (is_wanted)
			add_prediction(checker, trace);
		check_predictions(checker);
	}
	return NULL;
}

static void print_results(struct checker *checker, const struct profile *profile)
{
	uint64_t counts[EDGE_KINDS] = { 0 };

	vec_each (ending, &checker->endings) {
		printf("%s:", trace_end_name(ending->end));
		print_mapped_address(known_mapping(&checker->mappings, ending->address),
		                     ending->address);
		printf(" %" PRIu64 "\n", ending->traces);
	}
	vec_each (edge, &profile->edges)
		counts[edge->kind] += edge->count;
	printf("traces=%" PRIu64 " whole=%" PRIu64 " instructions=%" PRIu64 " wrong=%" PRIu64
	       " counted_traces=%" PRIu64 " counted_branches=%" PRIu64 "\n",
	       checker->traces, checker->whole, checker->instructions, checker->wrong,
	       counts[EDGE_FIRST_RANGE], counts[EDGE_TRACED_BRANCH]);
}

static struct error *run(struct checker *checker, char **argv)
{
	struct collector_options options = { .look_ahead = LENGTH,
		                             .map_size = 16 * MIB,
		                             .replay = REPLAY_TRACES };
	AUTO(profile) profile = profile_new();
	AUTO(collector) collector = NULL;

	TRY(event_choose("cpu-clock", 1, 0, &options.event, NULL));
	TRY(open_own_collector(&options, profile, &collector));

	struct tallyprof_bpf *bpf = collector_bpf(collector);
	struct replayed_trace *trace = mmap(NULL, sizeof(*trace), PROT_READ | PROT_WRITE,
	                                    MAP_SHARED, bpf_map__fd(bpf->maps.replayed_traces), 0);

	if (trace == MAP_FAILED)
		return error_new("cannot map the trace");
	TRY(programs_attach(bpf->progs.replay_trace, &bpf->links.replay_trace));
	TRY(check_each_step(checker, trace, strtoull(argv[0], NULL, 10),
	                    strtoull(argv[1], NULL, 10), argv + 2));
	TRY(collector_finish(collector));
	print_results(checker, profile);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct checker checker;

	table_init(&checker.endings, traces);
	return exit_status(argc > 3 ? run(&checker, argv + 1) : error_new("wrong arguments"));
}
