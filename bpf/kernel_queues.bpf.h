/* What survey.bpf.h reads of the kernel. Tasks, run queues and list nodes are plain addresses. */
#pragma once

#include "common.bpf.h"

/* Those of the CPUs that have been online, in the order in which they were met. */
static struct {
	__u64 count, stride; /* the second is for survey.stride */
	__u64 at[MAX_SURVEYED_CPUS];
} run_queues KEPT_WHOLE;

/* Adds the current CPU's. Gives its index + 1, or 0 if this kernel gives no way to it. */
static __always_inline __u64 enter_own_queue(struct task_struct *task)
{
	__u64 index = run_queues.count;

	if (!bpf_core_field_exists(task->se.cfs_rq) || !AT_MOST(index, MAX_SURVEYED_CPUS - 1))
		return 0;
	run_queues.at[index] = (__u64)BPF_CORE_READ(task, se.cfs_rq, rq);
	return __sync_fetch_and_add(&run_queues.count, 1) + 1;
}

static __always_inline __u64 queue_at(__u64 index)
{
	return AT_MOST(index, MAX_SURVEYED_CPUS - 1) ? run_queues.at[index] : 0;
}

static __always_inline __u64 current_of_queue(__u64 queue)
{
	return (__u64)BPF_CORE_READ((struct rq *)queue, curr);
}

/* With the current task. */
static __always_inline __u64 length_of_queue(__u64 queue)
{
	return BPF_CORE_READ((struct rq *)queue, nr_running);
}

/* A kernel for one CPU has no such list, and no field that says who is on a CPU. */
static __always_inline bool has_queue_lists(void)
{
	return bpf_core_field_exists(struct rq, cfs_tasks);
}

/* The head of the list of its ordinary tasks: not those of real time, nor of a BPF scheduler. */
static __always_inline __u64 tasks_of_queue(__u64 queue)
{
	return has_queue_lists() ? queue + bpf_core_field_offset(struct rq, cfs_tasks) : 0;
}

static __always_inline __u64 queued_task_at(__u64 node)
{
	return node - bpf_core_field_offset(struct task_struct, se.group_node);
}

/* The head of the list of the threads of its process. */
static __always_inline __u64 threads_of(__u64 task)
{
	return (__u64)BPF_CORE_READ((struct task_struct *)task, signal) +
	       bpf_core_field_offset(struct signal_struct, thread_head);
}

static __always_inline __u64 node_of_thread(__u64 task)
{
	return task + bpf_core_field_offset(struct task_struct, thread_node);
}

static __always_inline __u64 thread_at(__u64 node)
{
	return node - bpf_core_field_offset(struct task_struct, thread_node);
}

static __always_inline __u64 next_in_list(__u64 node)
{
	return (__u64)BPF_CORE_READ((struct list_head *)node, next);
}

/* 0 for a CPU's idle task. */
static __always_inline __u64 process_id_of(__u64 task)
{
	return (__u32)BPF_CORE_READ((struct task_struct *)task, tgid);
}

/* These fields are narrower in later kernels. Their first byte says enough. */
#define FIRST_BYTE(task, field)                                                                    \
	({                                                                                         \
		__u8 byte_ = 0;                                                                    \
		if (bpf_core_field_exists(struct task_struct, field))                              \
			bpf_probe_read_kernel(                                                     \
				&byte_, 1,                                                         \
				(void *)(task) +                                                   \
					bpf_core_field_offset(struct task_struct, field));         \
		byte_;                                                                             \
	})

static __always_inline bool has_cpu(__u64 task)
{
	return FIRST_BYTE(task, on_cpu);
}

/* As is_queued. */
static __always_inline bool wants_cpu(__u64 task)
{
	return FIRST_BYTE(task, on_rq) && !FIRST_BYTE(task, se.sched_delayed);
}
