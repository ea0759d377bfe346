/*
 * Selects processes by name. One whose name or executable matches at exec is followed from its
 * first instruction. Two cases go to the loader: an interpreter, since only the loader can tell a
 * script from the other arguments, and a process that renames itself, since it may have threads and
 * children by then. All other processes cost one pass over their names, and wake nobody.
 */
#pragma once

#include "load.bpf.h"
#include "unwind/frame_pointers.bpf.h"

#define NAME_RING_SIZE (64 * 1024)
#define MAX_FILE_NAME 256
/* Longer arguments are left to the loader, so that no exec is held up for long. */
#define MAX_SEARCHED_ARGUMENTS 4096

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, NAME_RING_SIZE);
} name_events SEC(".maps");

struct name_pattern target_name;
__u64 name_events_missed; /* if this grows, the loader looks at every process again */

static __always_inline void send_name_event(enum name_event_kind kind, __u32 pid)
{
	struct name_event event = { .kind = kind, .pid = pid };

	if (bpf_ringbuf_output(&name_events, &event, sizeof(event), 0))
		__sync_fetch_and_add(&name_events_missed, 1);
}

struct name_search {
	const char *text;
	__u64 state;
	__u64 has_match;
};

static long read_name_byte(__u32 index, struct name_search *search)
{
	__u8 byte = 0;

	bpf_probe_read_kernel(&byte, 1, search->text + index);
	if (!byte) {
		search->has_match = search->state & target_name.end;
		return LOOP_STOP;
	}
	search->state = name_pattern_step(&target_name, search->state, byte);
	return LOOP_CONTINUE;
}

/* `name` is the address of a string in the kernel. */
VERIFIED_ONCE int is_target_name(__u64 name)
{
	struct name_search search = { .text = (const char *)name, .state = NAME_PATTERN_START };

	bpf_loop(MAX_FILE_NAME, read_name_byte, &search, 0);
	return search.has_match != 0;
}

static long read_argument_byte(__u32 index, struct name_search *search)
{
	__u8 byte = 0;

	if (bpf_probe_read_user(&byte, 1, search->text + index) ||
	    (!byte && search->state & target_name.end)) {
		search->has_match = true;
		return LOOP_STOP;
	}
	search->state = byte && byte != '/' ? name_pattern_step(&target_name, search->state, byte)
	                                    : NAME_PATTERN_START;
	return LOOP_CONTINUE;
}

/* Whether an argument of the current task has a base name that matches, or cannot be read. */
static __always_inline bool may_run_target_script(struct mm_struct *mm)
{
	struct name_search search = { .text = (const char *)mm->arg_start,
		                      .state = NAME_PATTERN_START };
	__u64 size = mm->arg_end - mm->arg_start;

	if (!may_read_user || size > MAX_SEARCHED_ARGUMENTS)
		return true;
	bpf_loop(size, read_argument_byte, &search, 0);
	return search.has_match;
}

/* The id of the task's process if its name could add it to the selection, and else 0. */
static __always_inline __u32 selectable_pid(struct task_struct *task)
{
	return state_of(task) || is_loaders_own(task) ? 0 : visible_pid(task);
}

/* It is attached before on_exec, which then finds the state and announces the arguments. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_named_exec, struct task_struct *task)
{
	__u32 pid = selectable_pid(task);
	struct exec_state exec = { 0 };

	if (!pid)
		return 0;

	/* The same task, but as a number: the verifier lets no pointer pass for one. */
	__u64 leader = (__u64)BPF_CORE_READ(task, group_leader);

	if (is_target_name(leader + bpf_core_field_offset(struct task_struct, comm)) ||
	    is_target_name((__u64)BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name))) {
		struct task_state *state = follow(task, pid, false, NULL);

		if (state && settings.load == LOAD_HOOKS)
			set_activity(task, state, RUNNING);
		send_name_event(state ? NAME_MATCHED : NAME_MAY_MATCH, pid);
		return 0;
	}
	update_exec(&exec, task);
	if (exec.script && may_run_target_script(task->mm))
		send_name_event(NAME_MAY_MATCH, pid);
	return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
	/* Exec renames its task too, and sets start_code only later. */
	if (task->group_leader != task || (task->mm && !task->mm->start_code))
		return 0;

	__u32 pid = selectable_pid(task);

	if (pid && is_target_name((__u64)name))
		send_name_event(NAME_TAKEN, pid);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_named_exit, struct task_struct *task)
{
	struct task_state *state = state_of(task);

	if (state && count_as_exited(state))
		send_name_event(NAME_ALL_EXITED, state->pid);
	return 0;
}
