/*
 * Running and runnable threads per process, and the host's busy CPUs.
 *
 * Each task and each CPU remembers its own state, and a count moves only when that state changes.
 * A repeated event does nothing and a missed one is made good by the next, so counts cannot drift.
 */
#pragma once

#include "task_status.bpf.h"
#include "timeline.bpf.h"

/* A task's activity is its share of process_load: running in the high half, runnable in the low. */
#define ASLEEP 0ULL
#define WAITING 1ULL
#define RUNNING (1ULL << 32 | 1)

struct busy_shard {
	__s64 cpus;
} __attribute__((aligned(64)));

static struct busy_shard busy_shards[BUSY_SHARDS];

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} cpu_is_busy SEC(".maps");

static __always_inline void set_cpu_busy(bool busy)
{
	__u32 zero = 0;
	__u32 *was_busy = bpf_map_lookup_elem(&cpu_is_busy, &zero);

	show_busy(busy);
	if (!was_busy || *was_busy == busy)
		return;

	__u64 shard = bpf_get_smp_processor_id() / settings.cpus_per_shard;

	*was_busy = busy;
	if (AT_MOST(shard, BUSY_SHARDS - 1))
		__sync_fetch_and_add(&busy_shards[shard].cpus, busy ? 1 : -1);
}

static __always_inline struct load_shards *shards_of(struct task_struct *task,
                                                     const struct task_state *process)
{
	return process->has_shards
	               ? bpf_task_storage_get(&process_shards, task->group_leader, NULL, 0)
	               : NULL;
}

static __always_inline __u64 total_load(const struct task_state *process,
                                        const struct load_shards *shards)
{
	__u64 total = READ_ONCE(process->process_load);

	for (__u32 i = 0; shards && i < BUSY_SHARDS && i < settings.shards; i++)
		total += READ_ONCE(shards->of[i].load);
	return total;
}

static __always_inline void set_activity(struct task_struct *task, struct task_state *state,
                                         __u64 activity)
{
	struct task_state *process = process_of(task, state);

	show_task(task, state, activity);
	if (!process)
		return;

	__u64 before = __sync_lock_test_and_set(&state->activity, activity);

	/* A thread that calls exec becomes the leader, and the counts start afresh in its state. */
	if (state->counted_in != (__u64)process) {
		before = state->counted_in ? ASLEEP : before;
		state->counted_in = (__u64)process;
	}
	if (activity == before)
		return;

	struct load_shards *shards = shards_of(task, process);
	__u64 shard = bpf_get_smp_processor_id() / settings.cpus_per_shard;

	if (shards && AT_MOST(shard, BUSY_SHARDS - 1))
		__sync_fetch_and_add(&shards->of[shard].load, activity - before);
	else
		__sync_fetch_and_add(&process->process_load, activity - before);
	if (activity == RUNNING && !process->was_parallel &&
	    (__s64)total_load(process, shards) >> 32 > 1)
		process->was_parallel = true;
}

static __always_inline void note_activity(struct task_struct *task, __u64 activity)
{
	struct task_state *state = state_of(task);

	if (state)
		set_activity(task, state, activity);
}

static __always_inline void note_wakeup(struct task_struct *task)
{
	struct task_state *state = state_of(task);

	/* A task can be woken before it has left its CPU. */
	if (state && state->activity != RUNNING)
		set_activity(task, state, WAITING);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	if (prev->pid)
		note_activity(prev, preempted || prev->__state == TASK_RUNNING ? WAITING : ASLEEP);
	if (next->pid)
		note_activity(next, RUNNING);
	set_cpu_busy(next->pid);
	show_queue_of(next);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task)
{
	note_wakeup(task);
	show_queue_of(task);
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_first_wakeup, struct task_struct *task)
{
	note_wakeup(task);
	return 0;
}

/*
 * Counts a task that was runnable before the hooks were attached. If a hook sees it meanwhile, the
 * hook's state wins.
 */
static __always_inline void seed_task(struct task_struct *task, struct task_state *state)
{
	struct task_state *process = process_of(task, state);

	if (!process || READ_ONCE(state->counted_in) || !is_queued(task))
		return;
	if (__sync_val_compare_and_swap(&state->counted_in, 0, (__u64)process) == 0 &&
	    __sync_val_compare_and_swap(&state->activity, ASLEEP, WAITING) == ASLEEP) {
		__sync_fetch_and_add(&process->process_load, WAITING);
		show_task(task, state, READ_ONCE(state->activity));
	}
}

SEC("iter/task")
int adopt_tasks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct task_state *state = task ? adopt(task) : NULL;

	if (state && settings.load == LOAD_HOOKS)
		seed_task(task, state);
	return 0;
}

/*
 * Marks the current task and its CPU as running, for when the hooks have not seen the switch to it.
 */
VERIFIED_ONCE int make_up_switch(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	note_activity(task, RUNNING);
	set_cpu_busy(task->pid);
	return 0;
}
