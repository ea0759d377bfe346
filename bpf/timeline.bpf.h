/* Running and runnable counts over time, for the host and for each selected process. */
#pragma once

#include "generation.bpf.h"
#include "tasks.bpf.h"

/* The loader doubles it when the timeline has grown too large. */
__u64 timeline_period_ns;

/* One CPU's state, as last written to the timeline. */
struct shown_cpu {
	__u64 busy, runnable;
	__u64 unused[6];
};

/* The loader gives it an entry for each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct shown_cpu);
} shown_cpus SEC(".maps");

/*
 * Sets *shown to counts (running in the high half, runnable in the low), and adds the difference to
 * a track. If there is no room, *shown stays, so the next change makes up for this one.
 */
VERIFIED_ONCE int show_counts(__u64 *shown, __u64 counts, __u32 pid, __u32 shard, __u64 leader)
{
	struct generation_header *generation = current_generation();
	__u64 now = bpf_ktime_get_ns() + settings.epoch_offset_ns,
	      period = READ_ONCE(timeline_period_ns);
	__u64 rest = period - now % period;
	struct claim claim;

	if (!shown || !generation || !settings.layout.steps)
		return 0;

	__u64 hash = hash_word(hash_word(settings.hash_seed, now + rest), (__u64)pid << 32 | shard);
	struct step_slot *slot = claim_slot(generation, settings.layout.steps_at,
	                                    settings.layout.steps, sizeof(*slot), hash, &claim);

	if (!slot) {
		__sync_fetch_and_add(&generation->steps_missed, 1);
		return 0;
	}
	if (claim.is_new) {
		list_slot(generation, &generation->steps_used, settings.layout.step_list_at,
		          settings.layout.steps, claim.index);
		slot->end_ns = now + rest;
		slot->pid = pid;
		if (pid)
			BPF_CORE_READ_INTO(&slot->comm, (struct task_struct *)leader, comm);
	}

	__u64 before = __sync_lock_test_and_set(shown, counts);
	__s64 running = (__s64)(counts >> 32) - (__s64)(before >> 32);
	__s64 runnable = (__s64)(__u32)counts - (__u32)before;

	__sync_fetch_and_add(&slot->running_change, running);
	__sync_fetch_and_add(&slot->runnable_change, runnable);
	__sync_fetch_and_add(&slot->running_area, running * rest);
	__sync_fetch_and_add(&slot->runnable_area, runnable * rest);
	return 0;
}

static __always_inline void show_task(struct task_struct *task, struct task_state *state,
                                      __u64 activity)
{
	if (!settings.layout.steps)
		return;
	activity = in_selected_cgroup(task, state) ? activity : 0;
	if (activity != state->shown)
		show_counts(&state->shown, activity, state->pid, 0,
		            (__u64)BPF_CORE_READ(task, group_leader));
}

static __always_inline void show_busy(bool busy)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct shown_cpu *shown =
		settings.layout.steps ? bpf_map_lookup_elem(&shown_cpus, &cpu) : NULL;

	if (shown && shown->busy >> 32 != busy)
		show_counts(&shown->busy, (__u64)busy << 32, 0, cpu / settings.cpus_per_shard, 0);
}

/* The host's runnable count comes from its run queues, since most tasks have no task_state. */
static __always_inline void show_queue(struct rq *queue)
{
	__u32 cpu = BPF_CORE_READ(queue, cpu);
	__s32 runnable = BPF_CORE_READ(queue, nr_running);
	struct shown_cpu *shown = bpf_map_lookup_elem(&shown_cpus, &cpu);

	if (bpf_core_field_exists(queue->cfs.h_nr_runnable) &&
	    bpf_core_field_exists(queue->cfs.h_nr_queued))
		runnable -= BPF_CORE_READ(queue, cfs.h_nr_queued) -
		            BPF_CORE_READ(queue, cfs.h_nr_runnable);
	else if (bpf_core_field_exists(queue->cfs.h_nr_delayed))
		runnable -= BPF_CORE_READ(queue, cfs.h_nr_delayed);
	if (queue && shown && runnable >= 0 && (__u32)runnable != shown->runnable)
		show_counts(&shown->runnable, runnable, 0, cpu / settings.cpus_per_shard, 0);
}

static __always_inline void show_queue_of(struct task_struct *task)
{
	if (settings.layout.steps && bpf_core_field_exists(task->se.cfs_rq))
		show_queue(BPF_CORE_READ(task, se.cfs_rq, rq));
}

/*
 * Also fires when a task migrates. The CPU that it leaves may have no other scheduler event for a
 * long time.
 */
SEC("raw_tp/sched_update_nr_running_tp")
int on_queue_change(struct bpf_raw_tracepoint_args *ctx)
{
	show_queue((struct rq *)ctx->args[0]);
	return 0;
}
