/*
 * Looks ahead from a sample: interprets the thread's next instructions, and counts the ranges and
 * taken branches that it is about to run. Only addresses of code leave the kernel.
 */
#pragma once

#include "edges.bpf.h"
#include "lookahead/reader.bpf.h"
#include "scratch.bpf.h"

#include "lookahead/interpreter.bpf.h"

/*
 * A trace runs past its length to the next taken branch, for at most this many instructions. Its
 * last range is then one that other traces have too, and takes no slot of its own.
 */
#define MAX_OVERRUN 32
/*
 * Whatever the rate, traces get at most one part in CPU_PARTS of a CPU. Each is paid for with that
 * many times its length, and none begins while more than MAX_DEBT_NS is owed.
 */
#define CPU_PARTS 4
#define MAX_DEBT_NS 1000000
#define MAX_RUNS 64

struct tracer {
	struct mapping mapping; /* that holds machine.ip */
	__u64 run_start;        /* the frame at which the current range began */
	__u64 run_kind;
	__u64 instructions, end;
	__u64 paid_off_ns; /* when nothing will be owed */
	struct edge_owner owner;
	__u64 run_count;
	struct raw_edge runs[MAX_RUNS]; /* yet to be counted */
	struct machine machine;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct tracer);
} tracers SEC(".maps");

/* For tests. Its one element is the trace that replay_trace took last. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct replayed_trace);
} replayed_traces SEC(".maps");

static __always_inline struct replayed_trace *replayed_trace(void)
{
	__u32 zero = 0;

	return settings.replay == REPLAY_TRACES ? bpf_map_lookup_elem(&replayed_traces, &zero)
	                                        : NULL;
}

static __always_inline struct raw_edge *run_at(struct tracer *tracer, __u64 index)
{
	barrier_var(index);
	return &tracer->runs[index % MAX_RUNS];
}

/* Their slots are mostly out of the cache. Fetched together, they take little longer than one. */
VERIFIED_ONCE int count_runs(struct tracer *tracer)
{
	struct generation_header *generation = current_generation();

	if (!tracer || !generation)
		return 0;
	for (__u64 i = 0; i < MAX_RUNS && i < READ_ONCE(tracer->run_count); i++)
		prefetch_edge(generation, &tracer->owner, &tracer->runs[i]);
	for (__u64 i = 0; i < MAX_RUNS && i < READ_ONCE(tracer->run_count); i++)
		count_edge(&tracer->owner, &tracer->runs[i]);
	tracer->run_count = 0;
	return 0;
}

/* Ends the current range at machine.ip. A tight loop repeats one run, which is counted once. */
static __always_inline void end_run(struct tracer *tracer, __u64 target)
{
	struct raw_edge *last = run_at(tracer, tracer->run_count - 1);
	__u64 end = tracer->machine.ip + tracer->mapping.frame_bias;

	if (tracer->run_count && last->kind == SLOT_RUN && last->from == tracer->run_start &&
	    last->to == end && last->target == target) {
		last->count++;
		tracer->run_start = target;
		return;
	}
	*run_at(tracer, tracer->run_count++) = (struct raw_edge){ .kind = tracer->run_kind,
		                                                  .from = tracer->run_start,
		                                                  .to = end,
		                                                  .target = target,
		                                                  .count = 1 };
	tracer->run_start = target;
	tracer->run_kind = SLOT_RUN;
	if (tracer->run_count == MAX_RUNS)
		count_runs(tracer);
}

/* Looks for the file that has code at an address, and leaves its mapping in space->found. */
static __always_inline int find_code(struct address_space *space, __u64 address)
{
	if (!find_mapping(space, address))
		return END_UNREADABLE;
	return space->found.frame_bias == FRAME_ANONYMOUS ? END_GENERATED_CODE : GOES_ON;
}

static __always_inline int follow_jump(struct tracer *tracer, struct address_space *space)
{
	__u64 target = tracer->machine.next_ip;
	int end = is_inside(&space->found, target) ? GOES_ON : find_code(space, target);

	if (end != GOES_ON)
		return end;
	end_run(tracer, target + space->found.frame_bias);
	tracer->mapping = space->found;
	return GOES_ON;
}

struct trace_loop {
	struct tracer *tracer;
	struct address_space *space;
};

static long trace_next(__u32 index, struct trace_loop *loop)
{
	struct tracer *tracer = loop->tracer;
	struct machine *machine = &tracer->machine;
	struct replayed_trace *log = replayed_trace();

	if (log)
		log->addresses[tracer->instructions % (2 * MAX_LOOK_AHEAD)] = machine->ip;

	int end = interpret(machine);

	if (end == GOES_ON && machine->has_jumped)
		end = follow_jump(tracer, loop->space);
	else if (end == GOES_ON && machine->next_ip >= tracer->mapping.end)
		end = END_UNREADABLE;
	else if (end == GOES_ON && tracer->instructions >= settings.look_ahead + MAX_OVERRUN)
		end = END_LENGTH;
	tracer->instructions++;
	if (end != GOES_ON) {
		end_run(tracer, 0); /* this instruction does run, though what follows is unknown */
		tracer->end = end;
		return LOOP_STOP;
	}
	machine->ip = machine->next_ip;
	return machine->has_jumped && tracer->instructions >= settings.look_ahead ? LOOP_STOP
	                                                                          : LOOP_CONTINUE;
}

/*
 * The kernel saves the thread pointer when it switches threads, or sets it for one. A thread that
 * has since set it by an instruction of its own is traced with the old one until its next switch.
 */
VERIFIED_ONCE int start_trace(struct tracer *tracer, struct stack *stack,
                              const struct context_key *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!tracer || !stack || !context)
		return 0;

	struct thread_facts facts = {
#ifdef __TARGET_ARCH_arm64
		.thread_pointer = task->thread.uw.tp_value,
		.address_mask = low_bits(bit_length(task->mm->start_stack)),
#else
		.thread_pointer = task->thread.fsbase,
#endif
	};

	start_reader(&tracer->machine, &stack->space);
	start_machine(&tracer->machine, &stack->user_regs, &facts);
	tracer->mapping = stack->space.found;
	tracer->run_start = stack->user_regs.ip + tracer->mapping.frame_bias;
	tracer->run_kind = SLOT_FIRST_RUN;
	set_edge_owner(&tracer->owner, context);
	return 0;
}

/* Starts from stack->user_regs, which must be those of the current task. */
static __always_inline void trace(struct tracer *tracer, struct stack *stack,
                                  const struct context_key *context)
{
	struct trace_loop loop = { .tracer = tracer, .space = &stack->space };
	int end = is_32_bit(&stack->user_regs) ? END_UNSUPPORTED
	                                       : find_code(&stack->space, stack->user_regs.ip);

	tracer->instructions = 0;
	tracer->end = end == GOES_ON ? END_LENGTH : end;
	if (end != GOES_ON)
		return;
	start_trace(tracer, stack, context);
	bpf_loop(settings.look_ahead + MAX_OVERRUN + 1, trace_next, &loop, 0);
	count_runs(tracer);
}

static __always_inline struct tracer *own_tracer(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&tracers, &zero);
}

/* Its one element is look_ahead. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} after_sample SEC(".maps");

/*
 * The sampler ends by jumping here, and leaves the sample in its scratch. As a program of its own,
 * this has the verifier's budgets to itself, and is not even loaded unless it is wanted.
 */
SEC("perf_event")
int look_ahead(struct bpf_perf_event_data *ctx)
{
	struct tracer *tracer = own_tracer();
	struct scratch *scratch = own_scratch();
	struct generation_header *generation = current_generation();
	struct cpu_totals *totals = generation ? own_totals(generation) : NULL;
	__u64 started_ns = bpf_ktime_get_ns();

	if (!tracer || !scratch || !totals)
		return 0;
	if (started_ns + MAX_DEBT_NS < tracer->paid_off_ns) {
		totals->traces_skipped++;
		return 0;
	}
	trace(tracer, &scratch->stack, &scratch->key.context);

	__u64 ended_ns = bpf_ktime_get_ns(), end = tracer->end;

	if (tracer->paid_off_ns < started_ns)
		tracer->paid_off_ns = started_ns;
	tracer->paid_off_ns += CPU_PARTS * (ended_ns - started_ns);
	totals->tracing_ns += ended_ns - started_ns;
	if (AT_MOST(end, TRACE_ENDS - 1)) {
		totals->traces[end].count++;
		totals->traces[end].instructions += tracer->instructions;
	}
	return 0;
}
