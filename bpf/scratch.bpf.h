/* The working memory of one sample, which is far too large for the BPF stack. */
#pragma once

#include "branches.bpf.h"
#include "cgroups.bpf.h"
#include "kernel_queues.bpf.h"
#include "unwind/stack.bpf.h"

#include "pace.bpf.h"
#include "survey.bpf.h"

struct load {
	__u32 running, runnable, busy;
	bool is_init;
};

struct scratch {
	struct load load;
	struct pace pace;
	__u64 own_queue; /* as enter_own_queue gave it */
	struct survey survey;
	struct count_key key;
	struct stack stack;
	struct branch_walk branches;
	struct cgroup_description cgroup;
};

/* The kernel never nests perf_event programs on a CPU, so one for each CPU is enough. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *own_scratch(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&scratches, &zero);
}

TAKES_TASK void fill_context(struct context_key *context, struct task_struct *task, __u32 pid,
                             __u32 is_init)
{
	*context = (struct context_key){ .cgroup = task->cgroups->dfl_cgrp->kn->id,
		                         .pid = pid,
		                         .is_init = is_init };
	bpf_probe_read_kernel_str(context->comm, sizeof(context->comm), task->comm);
}
