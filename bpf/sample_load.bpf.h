/* The load that goes with a sample: from the hooks' counts, or else from a survey. */
#pragma once

#include "load.bpf.h"
#include "scratch.bpf.h"

/*
 * The loader runs this on every CPU, where no context switch can happen under it. False if surveys
 * will not see the CPU.
 */
SEC("raw_tp")
int seed_cpu(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scratch *scratch = own_scratch();

	if (settings.load == LOAD_HOOKS) {
		make_up_switch();
		show_queue_of(task);
		return true;
	}
	if (scratch && !scratch->own_queue)
		scratch->own_queue = enter_own_queue(task);
	run_queues.stride = stride_for(run_queues.count);
	return scratch && scratch->own_queue;
}

static __always_inline __u32 at_least(__s64 value, __u32 floor)
{
	return value < floor ? floor : value;
}

/* The current task is running, whatever the hooks have last heard. */
static __always_inline struct load read_counts(struct task_struct *task, struct task_state *state)
{
	struct task_state *process = process_of(task, state);
	__u64 counts = RUNNING;
	__s64 busy = 0;
	struct load load;

	if (process) {
		counts += total_load(process, shards_of(task, process));
		if (state->counted_in == (__u64)process)
			counts -= READ_ONCE(state->activity);
	}
	for (__u32 i = 0; i < BUSY_SHARDS && i < settings.shards; i++)
		busy += READ_ONCE(busy_shards[i].cpus);
	load.running = at_least((__s32)(counts >> 32), 1);
	load.runnable = at_least((__s32)counts, load.running);
	load.busy = at_least(busy, load.running);
	load.is_init = load.running == 1 && process && !process->was_parallel;
	return load;
}

static __always_inline struct load read_survey(struct task_struct *task, struct task_state *state,
                                               struct scratch *scratch)
{
	struct survey *survey = &scratch->survey;

	survey->task = (__u64)task;
	survey->process = (__u32)task->tgid;
	survey->threads = (__u32)task->signal->nr_threads;
	survey->is_listed = has_queue_lists() && task->se.on_rq;
	survey->own_queue = scratch->own_queue - 1;
	survey->queues = scratch->own_queue ? READ_ONCE(run_queues.count) : 0;
	survey->stride = run_queues.stride;
	survey->random =
		survey->queues > SAMPLED_QUEUES || survey->threads > 1 ? bpf_get_prandom_u32() : 0;
	take_survey(survey);

	struct task_state *process = process_of(task, state);
	__u32 running = 1 + survey->running;

	if (process && running > 1 && !process->was_parallel)
		process->was_parallel = true;
	return (struct load){ .running = running,
		              .runnable = running + survey->waiting,
		              .busy = running + survey->busy,
		              .is_init = process && !process->was_parallel };
}

static __always_inline struct load read_load(struct task_struct *task, struct task_state *state,
                                             struct scratch *scratch, bool is_in_kernel)
{
	if (settings.load == LOAD_SURVEY)
		return read_survey(task, state, scratch);
	if (settings.load == LOAD_NONE)
		return (struct load){ 0 };
	/*
	 * Some kernels leave a few switches unreported. Only a sample in user mode shows that: an
	 * NMI can also fall between the report of a switch away and the switch.
	 */
	if (state->activity != RUNNING && !is_in_kernel)
		make_up_switch();
	return read_counts(task, state);
}
