/*
 * Puts a thread's Python frames among its native ones, once those are known. Each run comes right
 * after the native frame that holds its anchor, as if it had called that frame.
 */
#pragma once

#include "runtimes/python.bpf.h"
#include "unwind/stack.bpf.h"

/* What the walk of native frames has found, by their place among the user frames. */
struct native_frames {
	struct stack_mark start; /* the stack before the first of them */
	__u64 count;
	__u64 frames[MAX_USER_FRAMES];
	__u64 sp[MAX_USER_FRAMES + 1]; /* a frame's part of the stack ends at that of the next */
};

struct python_merge {
	__u64 file, runtime;  /* the interpreter's id, or 0, and the address of its _PyRuntime */
	__u64 greenlet_file;  /* the id of that extension, if the stack has a frame in it; or 0 */
	__u64 native, run;    /* the next of each */
	__u64 frame, run_end; /* the Python frames that are due */
	__s64 shift;          /* is added to the end of each run */
	struct native_frames natives;
	struct python_walk walk;
};

/* For the first native frame that is in an interpreter's file, with its address. */
static __always_inline void take_interpreter(struct python_merge *merge,
                                             const struct python_layout *layout, __u64 frame,
                                             __u64 address)
{
	__u64 offset = frame & (FRAME_REMAPPED - 1);

	if (frame & FRAME_REMAPPED)
		offset += layout->segments[0].offset;
	for (int i = 0; i < MAX_PYTHON_SEGMENTS; i++) {
		if (offset - layout->segments[i].offset < layout->segments[i].size) {
			merge->file = frame >> FRAME_OFFSET_BITS;
			merge->runtime = address - offset + layout->segments[i].to_runtime;
		}
	}
	copy_words(&merge->walk.reader.layout, layout, sizeof(*layout));
}

/* Whether that native frame is the interpreter's, and has the anchor of that run. */
static __always_inline bool holds_run(const struct python_merge *merge, __u64 native, __u64 run)
{
	const struct native_frames *natives = &merge->natives;

	return run < merge->walk.run_count && AT_MOST(run, MAX_PYTHON_RUNS - 1) &&
	       AT_MOST(native, MAX_USER_FRAMES - 1) &&
	       natives->frames[native] >> FRAME_OFFSET_BITS == merge->file &&
	       natives->sp[native] <= merge->walk.runs[run].anchor &&
	       natives->sp[native + 1] > merge->walk.runs[run].anchor;
}

static long shift_if_last_run_is_held(__u32 native, struct python_merge **context)
{
	if (!holds_run(*context, native, (*context)->walk.run_count - 1))
		return LOOP_CONTINUE;
	(*context)->shift = -1;
	return LOOP_STOP;
}

/*
 * Python 3.10 links a frame and its cframe one after the other, so for a moment it has one more of
 * either, innermost. A greenlet has a cframe more for good, but outermost and in its own code.
 * A generator that passes an exception on has no cframe, and then only the first pair is sure.
 */
static __always_inline void pair_frames_with_cframes(struct python_merge *merge)
{
	struct python_walk *walk = &merge->walk;
	struct python_merge *context = merge;

	if (walk->cut)
		return;
	if (walk->frame_count == walk->run_count + 1 && walk->is_top_idle)
		merge->frame = merge->shift = 1;
	else if (walk->frame_count > walk->run_count && walk->run_count)
		walk->run_count = 1;
	else if (walk->frame_count + 1 == walk->run_count)
		bpf_loop(merge->natives.count, shift_if_last_run_is_held, &context, 0);
}

/*
 * A greenlet runs on its thread's stack, below the frames that were there when it started. Those
 * have since been overwritten. So its stack ends at that extension's first frame beyond its Python.
 */
static __always_inline bool is_greenlet_entry(const struct python_merge *merge, __u64 native)
{
	return merge->greenlet_file && merge->frame >= merge->walk.frame_count &&
	       AT_MOST(native, MAX_USER_FRAMES - 1) &&
	       merge->natives.frames[native] >> FRAME_OFFSET_BITS == merge->greenlet_file;
}

struct merging {
	struct python_merge *merge;
	struct stack *stack;
};

static long push_next_merged(__u32 index, struct merging *merging)
{
	struct python_merge *merge = merging->merge;
	struct python_walk *walk = &merge->walk;
	__u64 frame = merge->frame, native = merge->native, run = merge->run;
	bool is_python_due = frame < merge->run_end && frame < walk->frame_count;

	if (!is_python_due && native >= merge->natives.count)
		return LOOP_STOP;
	if (merging->stack->depth >= MAX_FRAMES ||
	    (walk->cut == CUT_DEPTH && frame >= walk->frame_count)) {
		merging->stack->cut = CUT_DEPTH;
		return LOOP_STOP;
	}
	if (is_python_due) {
		if (AT_MOST(frame, MAX_PYTHON_FRAMES - 1))
			push_frame(merging->stack, walk->frames[frame]);
		merge->frame++;
		return LOOP_CONTINUE;
	}
	if (AT_MOST(native, MAX_USER_FRAMES - 1))
		push_frame(merging->stack, merge->natives.frames[native]);
	if (is_greenlet_entry(merge, native)) {
		merging->stack->cut = walk->frame_count ? CUT_NONE : CUT_RUNTIME;
		return LOOP_STOP;
	}
	if (holds_run(merge, native, run) && AT_MOST(run, MAX_PYTHON_RUNS - 1)) {
		merge->run_end = walk->runs[run].end + merge->shift;
		merge->run++;
	}
	merge->native++;
	return LOOP_CONTINUE;
}

/* Replaces the stack's user frames, which merge->natives has too. The walk must be listed. */
VERIFIED_ONCE int merge_python_frames(struct python_merge *merge, struct stack *stack)
{
	struct merging merging = { .merge = merge, .stack = stack };

	if (!merge || !stack)
		return 0;
	merge->native = merge->run = merge->frame = merge->run_end = merge->shift = 0;
	if (merge->walk.reader.layout.minor_version == 10)
		pair_frames_with_cframes(merge);
	rewind_stack(stack, &merge->natives.start);
	bpf_loop(MAX_FRAMES + 1, push_next_merged, &merging, 0);
	if (!stack->cut && (merge->walk.cut || merge->frame < merge->walk.frame_count))
		stack->cut = CUT_RUNTIME;
	return 0;
}
