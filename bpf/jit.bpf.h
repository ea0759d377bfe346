/* Tells the loader once that a process runs generated code, so that it can find the perf map. */
#pragma once

#include "load.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 * 1024);
} jit_events SEC(".maps");

static __always_inline void announce_jit(struct task_struct *task, struct task_state *state)
{
	struct task_state *process = process_of(task, state);

	if (!process || process->runs_jit_code)
		return;

	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	struct upid *innermost = upid_at(pid, BPF_CORE_READ(pid, level));
	struct jit_event event = {
		.started_ns = BPF_CORE_READ(task, group_leader, start_boottime),
		.pid = state->pid,
		.own_pid = BPF_CORE_READ(innermost, nr),
		.uid = bpf_get_current_uid_gid(),
	};

	process->runs_jit_code = !bpf_ringbuf_output(&jit_events, &event, sizeof(event), 0);
}
