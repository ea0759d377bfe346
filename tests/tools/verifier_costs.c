/*
 * verifier_costs: loads the BPF object with every set of options, and prints a line for each:
 * "INSTRUCTIONS CALLS STACK OPTIONS". Each number is that of the program that needs the most: the
 * instructions that the verifier processed, the nested calls, and their bytes of stack together.
 * The wait sampler has lines of its own, whose options end in --wall.
 */
#include <stdio.h>

#include "collect/generation.h"
#include "collect/programs.h"
#include "collect/wait_program.h"
#include "exit_status.h"

/* Linux 6.1 rounds each function's stack up to this. */
#define STACK_UNIT 32

struct cost {
	unsigned instructions, calls, stack;
};

struct code {
	const struct bpf_insn *at;
	long len;
	bool *starts_function;
};

static unsigned larger(unsigned a, unsigned b)
{
	return a > b ? a : b;
}

/* The function that an instruction calls or hands to a helper, or 0. */
static long callee_of(const struct code *code, long i)
{
	const struct bpf_insn *insn = &code->at[i];
	bool refers = insn->code == (BPF_JMP | BPF_CALL)
	                      ? insn->src_reg == BPF_PSEUDO_CALL
	                      : insn->code == (BPF_LD | BPF_DW) && insn->src_reg == BPF_PSEUDO_FUNC;

	return refers ? i + 1 + insn->imm : 0;
}

/* How far below the frame pointer an instruction reaches, by an access or by taking an address. */
static unsigned stack_reach(const struct code *code, long i)
{
	const struct bpf_insn *insn = &code->at[i];

	if (BPF_CLASS(insn->code) == BPF_LDX ? insn->src_reg == BPF_REG_10
	                                     : insn->dst_reg == BPF_REG_10)
		return -insn->off;
	if (insn->code != (BPF_ALU64 | BPF_MOV | BPF_X) || insn->src_reg != BPF_REG_10)
		return 0;
	while (code->at[++i].dst_reg != insn->dst_reg)
		;
	return -code->at[i].imm;
}

static struct cost cost_of_function(const struct code *code, long start)
{
	struct cost deepest = { 0 };
	unsigned own_stack = 1;

	for (long i = start; i < code->len && (i == start || !code->starts_function[i]); i++) {
		struct cost inner =
			callee_of(code, i) ? cost_of_function(code, callee_of(code, i)) : deepest;

		deepest.calls = larger(deepest.calls, inner.calls);
		deepest.stack = larger(deepest.stack, inner.stack);
		own_stack = larger(own_stack, stack_reach(code, i));
	}
	deepest.calls++;
	deepest.stack += (own_stack + STACK_UNIT - 1) / STACK_UNIT * STACK_UNIT;
	return deepest;
}

/* Loading has appended to the program all the functions that it calls. */
static void add_cost(struct cost *most, const struct bpf_program *program)
{
	struct code code = { .at = bpf_program__insns(program),
		             .len = (long)bpf_program__insn_cnt(program) };
	auto_free bool *starts = code.starts_function = must_calloc(code.len, sizeof(*starts));
	struct bpf_prog_info info = { 0 };

	for (long i = 0; i < code.len; i++)
		starts[callee_of(&code, i)] = true;
	bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(uint32_t){ sizeof(info) });

	struct cost cost = cost_of_function(&code, 0);

	most->instructions = larger(most->instructions, info.verified_insns);
	most->calls = larger(most->calls, cost.calls);
	most->stack = larger(most->stack, cost.stack);
}

/* One choice from each row is a set of options. */
static const char *const choices[][4] = {
	{ "", " --frame-pointers" },
	{ "", " --branches", " --look-ahead" },
	{ " --no-load", "", " --timeline", " (agent)" },
	{ " -p", " -a", " --cgroup", " --name" },
};

static struct error *load_waits(const struct tallyprof_bpf *bpf,
                                const struct tallyprof_bpf *runtimes, const char *options)
{
	AUTO(wait_program) waits = NULL;
	struct cost cost = { 0 };

	TRY(error_about(options, wait_program_load(bpf, runtimes, NULL, &waits)));
	add_cost(&cost, wait_program_iterator(waits));
	printf("%u %u %u%s --wall\n", cost.instructions, cost.calls, cost.stack, options);
	return NULL;
}

static struct error *load(int frames, int edges, int counting, int target)
{
	struct generation_plan plan = { .bytes = generation_default_size(1),
		                        .with_edges = edges,
		                        .with_steps = counting == 2 };
	AUTO(generation) generation = NULL;
	AUTO(tallyprof_bpf) bpf = NULL;
	struct bpf_program *program;
	struct cost most = { 0 };
	auto_free char *options = must_asprintf("%s%s%s%s", choices[0][frames], choices[1][edges],
	                                        choices[2][counting], choices[3][target]);

	TRY(generation_new(plan, &generation));

	struct settings settings = {
		.layout = generation->layout,
		.use_tables = !frames,
		.reads_branches = edges == 1,
		.look_ahead = edges == 2 ? MAX_LOOK_AHEAD : 0,
		.load = counting == 3 ? LOAD_SURVEY
		        : counting    ? LOAD_HOOKS
		                      : LOAD_NONE,
		.max_overhead = 10,
		.selection = target == 3 ? SELECT_NAMES
		             : target    ? SELECT_ALL
		                         : SELECT_TREES,
		.cgroup = target == 2,
	};

	TRY(error_about(options, programs_load(settings, generation->fd, NULL, &bpf)));
	bpf_object__for_each_program (program, bpf->obj)
		if (bpf_program__autoload(program))
			add_cost(&most, program);
	/* Its own code depends on no option, so one set with each choice is enough. */
	if (!frames && ((edges == counting && counting == target) || counting == 3)) {
		AUTO(tallyprof_bpf) runtimes = NULL;

		TRY(error_about(options, programs_load_runtimes(bpf, &runtimes)));
		add_cost(&most, runtimes->progs.on_runtime_sample);
		if (settings.cgroup)
			TRY(load_waits(bpf, runtimes, options));
	}
	if (frames && !edges && !counting && !target)
		TRY(load_waits(bpf, NULL, options));
	printf("%u %u %u%s\n", most.instructions, most.calls, most.stack, options);
	return NULL;
}

int main(void)
{
	struct error *err = NULL;

	for (int set = 0; !err && set < 2 * 2 * 3 * 3; set++)
		err = load(set % 2, set / 2 % 2, set / 4 % 3, set / 12);
	/* Look-ahead is slow to load, and its code depends on no other option. Try the extremes. */
	for (int set = 0; !err && set < 2; set++)
		err = load(1 - set, 2, 2 * set, 2 * set);
	/* So does that of the survey. */
	if (!err)
		err = load(0, 0, 3, 1);
	/* The programs of --name depend only on what is counted. */
	for (int counting = 0; !err && counting < 3; counting += 2)
		err = load(0, 0, counting, 3);
	return exit_status(err);
}
