/*
 * Walks user frames with those of Python and Java among them. The programs that do are loaded, with
 * the maps of this folder, once the loader has met such a runtime.
 */
#pragma once

#include "runtimes/hotspot.bpf.h"
#include "runtimes/python_merge.bpf.h"
#include "tasks.bpf.h"
#include "unwind/native.bpf.h"

#define FIRST_PAUSE_NS 5000000

/* By file id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_RUNTIME_FILES);
	__type(key, __u32);
	__type(value, struct runtime_file);
} runtime_files SEC(".maps");

/* The loader puts one with the leader of each JVM. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct hotspot_vm);
} hotspot_vms SEC(".maps");

struct runtime_scratch {
	__u64 address, sp; /* of the frame from which the last step was taken */
	__u64 last_file;   /* that was looked up in runtime_files */
	__u64 has_libjvm;  /* the stack has a frame in it */
	struct hotspot_walk java;
	struct python_merge python;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct runtime_scratch);
} runtime_scratches SEC(".maps");

struct mixed_walk {
	struct stack *stack;
	struct runtime_scratch *runtimes;
};

/*
 * Asks the loader to examine a process that has run libjvm and generated code, and is not
 * described. It may still be starting, so this is repeated, at pauses that grow with the time since
 * the first.
 */
TAKES_TASK void report_unknown_jvm(struct hotspot_reader *reader, struct task_struct *task,
                                   struct task_state *state, __u32 is_in_libjvm)
{
	struct task_state *process = process_of(task, state);

	if (!process || !(is_in_libjvm || process->unknown_jvm.since_ns))
		return;

	__u64 now = bpf_ktime_get_ns();

	if (!process->unknown_jvm.since_ns)
		process->unknown_jvm.since_ns = now;
	if (!process->runs_jit_code || now < process->unknown_jvm.due_ns)
		return;
	process->unknown_jvm.due_ns =
		now + FIRST_PAUSE_NS + (now - process->unknown_jvm.since_ns) / 8;
	reader->event.head.kind = CODE_UNKNOWN_JVM;
	reader->event.pid = process->pid;
	bpf_ringbuf_output(&code_events, &reader->event, sizeof(reader->event),
	                   BPF_RB_FORCE_WAKEUP);
}

/* For a native frame at runtimes->address. */
VERIFIED_ONCE int look_for_runtime(struct runtime_scratch *runtimes, __u64 frame)
{
	__u32 id = frame >> FRAME_OFFSET_BITS;
	struct runtime_file *file = bpf_map_lookup_elem(&runtime_files, &id);

	if (!runtimes || !file)
		return 0;
	if (file->kind == RUNTIME_PYTHON && !runtimes->python.file)
		take_interpreter(&runtimes->python, &file->python, frame, runtimes->address);
	else if (file->kind == RUNTIME_GREENLET)
		runtimes->python.greenlet_file = id;
	else if (file->kind == RUNTIME_JVM)
		runtimes->has_libjvm = true;
	return 0;
}

/* Notes the frame that a step has added, if any. A walk through Java may also take some back. */
VERIFIED_ONCE int note_native_frame(struct runtime_scratch *runtimes, struct stack *stack)
{
	if (!runtimes || !stack)
		return 0;

	struct native_frames *natives = &runtimes->python.natives;
	__u64 index = natives->count, depth = natives->start.depth + index;

	natives->count = stack->depth - natives->start.depth;
	if (index >= natives->count || !AT_MOST(index, MAX_USER_FRAMES - 1) ||
	    !AT_MOST(depth, MAX_FRAMES - 1))
		return 0;

	__u64 frame = stack->frames[depth], file = frame >> FRAME_OFFSET_BITS;

	natives->frames[index] = frame;
	natives->sp[index] = runtimes->sp;
	natives->sp[index + 1] = stack->unwinder.registers.value[REGISTER_SP];
	if ((frame & FRAME_ANONYMOUS) || file == runtimes->last_file ||
	    !(registry.runtime_ids >> file % 64 & 1))
		return 0;
	look_for_runtime(runtimes, frame);
	runtimes->last_file = file;
	return 0;
}

static long unwind_next_mixed(__u32 index, struct mixed_walk *walk)
{
	struct stack *stack = walk->stack;
	struct runtime_scratch *runtimes = walk->runtimes;

	runtimes->address = stack->unwinder.registers.ip - stack->unwinder.after_call;
	runtimes->sp = stack->unwinder.registers.value[REGISTER_SP];

	int outcome = !IS_ARM64 && is_in_code_cache(&runtimes->java.reader.vm, runtimes->address)
	                      ? unwind_java_frame(&runtimes->java, stack)
	                      : unwind_native_frame(stack, index);

	note_native_frame(runtimes, stack);
	return end_step(stack, outcome);
}

/* The process has replaced it by another program, which may be a JVM too. */
static __always_inline void forget_jvm(struct hotspot_vm *vm, struct task_struct *task,
                                       struct task_state *state)
{
	struct task_state *process = process_of(task, state);

	vm->is_outdated = true;
	if (process)
		process->unknown_jvm.since_ns = process->unknown_jvm.due_ns = 0;
}

TAKES_TASK void begin_mixed_walk(struct runtime_scratch *runtimes, struct stack *stack,
                                 struct task_struct *task, struct task_state *state)
{
	struct hotspot_walk *java = &runtimes->java;
	struct python_merge *python = &runtimes->python;

	begin_using_leader();

	struct hotspot_vm *vm = storage_of_leader(&hotspot_vms, task);

	java->is_in_java = runtimes->has_libjvm = false;
	java->reader.vm.code_start = java->reader.vm.code_end = 0;
	if (vm && !vm->exec)
		vm->exec = task->self_exec_id + 1;
	if (vm && vm->exec == task->self_exec_id + 1)
		copy_words(&java->reader.vm, vm, sizeof(*vm));
	else if (vm && !vm->is_outdated)
		forget_jvm(vm, task, state);
	end_using_leader();
	python->file = python->greenlet_file = runtimes->last_file = python->natives.count = 0;
	mark_stack(stack, &python->natives.start);
}

TAKES_TASK void begin_python_walk(struct python_walk *walk, struct task_struct *task,
                                  const struct task_state *state)
{
	__u64 process = hash_word(settings.hash_seed + task->self_exec_id,
	                          task->group_leader->start_boottime);

	walk->thread.thread_pointer = thread_pointer_of(task);
	walk->thread.state = state->python_thread;
	begin_python_reader(&walk->reader, hash_word(process, state->pid));
}

/* For a stack that has frames of the interpreter. False if the thread runs no Python code. */
VERIFIED_ONCE int add_python_frames(struct python_merge *python, struct stack *stack)
{
	if (!python || !stack)
		return false;

	struct python_walk *walk = &python->walk;

	if (!find_thread_state(&walk->thread, &walk->reader.layout, python->runtime)) {
		walk->frame_count = walk->run_count = walk->cut = 0;
		if (python->greenlet_file)
			merge_python_frames(python, stack);
		return false;
	}
	list_python_frames(walk);
	merge_python_frames(python, stack);
	return true;
}

static __always_inline struct runtime_scratch *own_runtime_scratch(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&runtime_scratches, &zero);
}

/* As push_native_frames. */
static __always_inline void push_mixed_frames(struct stack *stack, struct task_struct *task,
                                              struct task_state *state, bool after_call)
{
	struct mixed_walk walk = { .stack = stack, .runtimes = own_runtime_scratch() };

	if (!walk.runtimes)
		return;
	begin_mixed_walk(walk.runtimes, stack, task, state);
	begin_unwinding(&stack->unwinder, task, &stack->user_regs, after_call);
	bpf_loop(MAX_USER_FRAMES, unwind_next_mixed, &walk, 0);
	if (!walk.runtimes->java.reader.vm.code_end &&
	    (walk.runtimes->has_libjvm || stack->space.cache.met_anonymous_code))
		report_unknown_jvm(&walk.runtimes->java.reader, task, state,
		                   walk.runtimes->has_libjvm);
	if (!walk.runtimes->python.file)
		return;

	struct python_walk *python = &walk.runtimes->python.walk;

	begin_python_walk(python, task, state);
	/* If the walk failed, the state may have been freed, and only look like this thread's. */
	if (add_python_frames(&walk.runtimes->python, stack) && !walk_lacks_memory())
		state->python_thread = python->cut == CUT_RUNTIME ? 0 : python->thread.state;
}
