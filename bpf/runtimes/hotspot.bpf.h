/*
 * Adds the frame of code that HotSpot has generated, and steps to its caller. For x86-64.
 *
 * Compiled code has frames of a fixed size, and the interpreter and most stubs keep a frame
 * pointer. The stack is never searched for something that looks like a return address. Still,
 * compiled code may have pushed words that nothing records, and a walk from there soon leaves the
 * code cache. So unless it gets to where native code called Java, only its first Java frame is
 * kept.
 */
#pragma once

#include "runtimes/hotspot_ahead.bpf.h"
#include "runtimes/hotspot_x86.bpf.h"
#include "unwind/stack.bpf.h"

/* The interpreter has the address of its bytecode here, and its caller's stack pointer on entry. */
#define REGISTER_BYTECODE 13
/* A method has up to 65,535 words of locals, and as many on its expression stack. */
#define MAX_INTERPRETED_FRAME (1 << 20)
/* How far below an interpreted frame an adapter may put 255 arguments for compiled code. */
#define MAX_ADAPTED_ARGUMENTS (2048 + 32)

/* The fixed part, of which `link` is where the frame pointer points. */
struct interpreted_frame {
	__u64 monitors, bytecode, locals, pool_cache, profile, mirror, method;
	__u64 last_sp; /* 0 unless it is calling Java. In newer versions, in words from `link`. */
	__u64 caller_sp, link, return_address;
};

#define INTERPRETED_BELOW_FP __builtin_offsetof(struct interpreted_frame, link)

struct hotspot_walk {
	struct hotspot_reader reader;
	__u64 is_in_java;        /* the frame before was HotSpot's, and returns to its code */
	struct stack_mark first; /* the stack up to the first of those frames */
	__u64 has_called_method; /* the frame before was a Java method's */
	/* Of the current frame: */
	__u64 returns_to_native;
	__u64 fp;
	__u64 entry; /* where its stub was called, or 0 */
	struct path_ahead path;
	struct interpreted_frame frame;
	struct nearby_code code;
};

static __always_inline void push_java_frame(struct hotspot_walk *walk, struct stack *stack,
                                            __u64 position)
{
	push_frame(stack, FRAME_JAVA | runtime_frame(walk->reader.id, position));
	if (!walk->is_in_java)
		mark_stack(stack, &walk->first);
	walk->is_in_java = true;
}

/* blob is 0 for a place that the loader knows by its address alone. */
VERIFIED_ONCE int push_stub_frame(struct hotspot_walk *walk, struct stack *stack, __u64 blob,
                                  __u64 entry)
{
	if (!walk || !stack)
		return 0;
	describe_java_code(&walk->reader, CODE_STUB, blob, entry);
	identify_java_code(&walk->reader, blob ? BLOB_FIELD(__u64, &walk->reader, blob.name) : 0);
	push_java_frame(walk, stack, 0);
	return 0;
}

/* saved_fp is where the caller's frame pointer is, or 0 if the register has it. */
static __always_inline int return_from_java(struct unwinder *unwinder, __u64 ip, __u64 sp,
                                            __u64 saved_fp)
{
	unwinder->rule.flags = 0;
	return_to(unwinder, ip, sp);
	/* Java code preserves no register but the frame pointer. */
	unwinder->known &= ~(1U << REGISTER_BASE);
	if (saved_fp)
		note_saved(unwinder, FOLLOWED_FP, saved_fp);
	return STEP_TAKEN;
}

/* For a frame that ends at `end`, with its return address last and a saved frame pointer before. */
VERIFIED_ONCE int return_from_frame(struct unwinder *unwinder, __u64 end, __u32 has_saved_fp)
{
	__u64 ip = 0;

	if (!unwinder || !read_return_address(unwinder, end - 8, &ip))
		return CUT_UNREADABLE;
	return return_from_java(unwinder, ip, end, has_saved_fp ? end - 16 : 0);
}

/* Sets walk->fp. False if the register does not point a little way up the stack. */
static __always_inline bool take_frame_pointer(struct hotspot_walk *walk, struct unwinder *unwinder)
{
	return get_register(unwinder, REGISTER_FP, &walk->fp) && walk->fp % 8 == 0 &&
	       walk->fp - unwinder->registers.value[REGISTER_SP] < MAX_INTERPRETED_FRAME;
}

static __always_inline bool follow_code(struct hotspot_walk *walk, struct unwinder *unwinder,
                                        __s64 frame_size, bool ends_at_branch)
{
	walk->path.ends_at_branch = ends_at_branch;
	walk->path.ip = unwinder->registers.ip;
	walk->path.sp = unwinder->registers.value[REGISTER_SP];
	walk->path.fp = take_frame_pointer(walk, unwinder) ? walk->fp : 0;
	walk->path.frame_size = frame_size;
	return follow_path(&walk->reader, &walk->path);
}

/* Steps by the blob's frame size. */
VERIFIED_ONCE int return_from_sized_frame(struct hotspot_walk *walk, struct unwinder *unwinder)
{
	if (!walk || !unwinder)
		return CUT_RUNTIME;

	const struct code_blob *blob = &walk->reader.blob;
	__u64 ip = unwinder->registers.ip, sp = unwinder->registers.value[REGISTER_SP];
	int state = FRAME_WHOLE;

	if (blob->frame_size <= 0)
		state = FRAME_ABSENT; /* the intrinsics behind method handles only jump */
	else if (unwinder->is_interrupted && !read_nearby_code(&walk->code, ip))
		return CUT_UNREADABLE;
	else if (unwinder->is_interrupted)
		state = ip < blob->frame_complete
		                ? state_in_prologue(&walk->code, blob->frame_complete - ip,
		                                    blob->frame_size)
		                : state_in_body(&walk->code);
	if (state == FRAME_ABSENT)
		return return_from_frame(unwinder, sp + 8, false);
	if (state == FRAME_PUSHED)
		return return_from_frame(unwinder, sp + 16, true);

	/*
	 * Intrinsics and the collectors' barriers push words that the frame's size leaves out. The
	 * size then leads into the frame, where an earlier call may have left a return address. So
	 * even if it finds one, the code just ahead is checked for pops. Nothing is pushed around a
	 * Java call.
	 */
	bool looks_right =
		read_return_address(unwinder, sp + blob->frame_size - 8, &walk->reader.word) &&
		is_in_code_cache(&walk->reader.vm, walk->reader.word);

	if ((!looks_right || !walk->has_called_method) &&
	    follow_code(walk, unwinder, blob->frame_size, looks_right))
		sp = walk->path.sp;
	return return_from_frame(unwinder, sp + blob->frame_size, state == FRAME_WHOLE);
}

VERIFIED_ONCE int unwind_compiled_frame(struct hotspot_walk *walk, struct stack *stack)
{
	if (!walk || !stack)
		return CUT_RUNTIME;

	struct hotspot_reader *reader = &walk->reader;
	struct unwinder *unwinder = &stack->unwinder;
	__u64 ip = unwinder->registers.ip;

	/* A frame that is to be deoptimized returns to a handler, and keeps the real address. */
	if (unwinder->after_call && (ip == BLOB_ADDRESS(reader, nmethod.deopt_handlers[0]) ||
	                             ip == BLOB_ADDRESS(reader, nmethod.deopt_handlers[1])))
		ip = vm_word(reader, unwinder->registers.value[REGISTER_SP] +
		                             BLOB_FIELD(__s32, reader, nmethod.original_pc));
	describe_java_code(reader, CODE_COMPILED, reader->blob.address,
	                   BLOB_FIELD(__u32, reader, nmethod.compile_id));
	identify_java_code(reader, 0);
	push_java_frame(walk, stack,
	                ip < reader->blob.frame_complete && unwinder->is_interrupted
	                        ? POSITION_UNKNOWN
	                        : ip - unwinder->after_call - reader->blob.code_begin);
	return return_from_sized_frame(walk, unwinder);
}

/* The entry of a stub in this blob, if the word at `slot` returns from a call to it. Or 0. */
static __always_inline __u64 entry_called_from(struct hotspot_walk *walk, __u64 slot)
{
	const struct code_blob *blob = &walk->reader.blob;
	__u64 target = target_of_call(&walk->code, vm_word(&walk->reader, slot));

	return target >= blob->code_begin && target < blob->end ? target : 0;
}

static __always_inline bool calls_like_interpreter(const struct hotspot_vm *vm, __u64 address)
{
	return is_in_interpreter(vm, address) || address == vm->call_stub_return;
}

/*
 * Steps out of code that is on its way into a method: an adapter, or the interpreter before it has
 * a frame. The return address is then on top, and a register has the caller's stack pointer.
 */
VERIFIED_ONCE int return_from_method_entry(struct hotspot_walk *walk, struct unwinder *unwinder)
{
	if (!walk || !unwinder || !unwinder->is_interrupted)
		return CUT_RUNTIME;

	struct hotspot_reader *reader = &walk->reader;
	__u64 sp = unwinder->registers.value[REGISTER_SP];
	__u64 caller_sp = unwinder->registers.value[REGISTER_BYTECODE], ip = vm_word(reader, sp);

	/* Compiled code may have left the register as it was when the interpreter called that. */
	if (caller_sp - sp - 8 > MAX_ADAPTED_ARGUMENTS || !is_in_code_cache(&reader->vm, ip) ||
	    calls_like_interpreter(&reader->vm, ip) !=
	            calls_like_interpreter(&reader->vm, vm_word(reader, caller_sp - 8)))
		return CUT_RUNTIME;
	return return_from_java(unwinder, ip, caller_sp, 0);
}

/*
 * Nothing says which stubs keep a frame pointer, so that is believed only if it leads to a call of
 * this very stub. Sets walk->entry.
 */
VERIFIED_ONCE int return_from_framed_stub(struct hotspot_walk *walk, struct unwinder *unwinder)
{
	if (!walk || !unwinder || !take_frame_pointer(walk, unwinder))
		return CUT_RUNTIME;

	/* The barrier at a compiled method's entry pushes -1 before the frame pointer. */
	__u64 slot = walk->fp + (vm_word(&walk->reader, walk->fp + 8) == ~0ULL ? 16 : 8);

	walk->entry = entry_called_from(walk, slot);
	return walk->entry ? return_from_java(unwinder, vm_word(&walk->reader, slot), slot + 8,
	                                      walk->fp)
	                   : CUT_RUNTIME;
}

/* Steps by the stub's own way to its return. Only this can show that native code has called it. */
VERIFIED_ONCE int return_as_stub_will(struct hotspot_walk *walk, struct unwinder *unwinder)
{
	if (!walk || !unwinder || !follow_code(walk, unwinder, 0, false))
		return CUT_RUNTIME;

	__u64 ip = vm_word(&walk->reader, walk->path.sp);

	walk->entry = entry_called_from(walk, walk->path.sp);
	walk->returns_to_native = !is_in_code_cache(&walk->reader.vm, ip);
	return return_from_java(unwinder, ip, walk->path.sp + 8, walk->path.saved_fp);
}

/*
 * For one that jumps on to a method, as those that pick a virtual one do. If walk->path has popped
 * nothing on its way there, the return address is on top.
 */
VERIFIED_ONCE int return_from_jumping_stub(struct hotspot_walk *walk, struct unwinder *unwinder)
{
	if (!walk || !unwinder || !unwinder->is_interrupted || walk->path.sp > walk->path.first_sp)
		return CUT_RUNTIME;

	__u64 sp = unwinder->registers.value[REGISTER_SP];
	__u64 target = target_of_call(&walk->code, vm_word(&walk->reader, sp));

	return is_in_code_cache(&walk->reader.vm, target)
	               ? return_from_frame(unwinder, sp + 8, false)
	               : CUT_RUNTIME;
}

VERIFIED_ONCE int unwind_stub_frame(struct hotspot_walk *walk, struct stack *stack)
{
	if (!walk || !stack)
		return CUT_RUNTIME;

	struct unwinder *unwinder = &stack->unwinder;
	const struct code_blob *blob = &walk->reader.blob;
	bool has_size = blob->frame_size > 0;

	/*
	 * A virtual thread that has been resumed returns to a stub that fetches more of its frames
	 * from the heap. Those up to here are right.
	 */
	if (walk->is_in_java && !has_size && !follows_call(unwinder->registers.ip)) {
		walk->is_in_java = false;
		return CUT_RUNTIME;
	}
	walk->entry = 0;

	int outcome = return_from_framed_stub(walk, unwinder);

	if (outcome == CUT_RUNTIME && !has_size)
		outcome = return_from_method_entry(walk, unwinder);
	/* One that native code has called has Java callees. The others of known size have none. */
	if (outcome == CUT_RUNTIME && (!has_size || unwinder->is_interrupted || walk->is_in_java))
		outcome = return_as_stub_will(walk, unwinder);
	if (outcome == CUT_RUNTIME)
		outcome = has_size ? return_from_sized_frame(walk, unwinder)
		                   : return_from_jumping_stub(walk, unwinder);
	push_stub_frame(walk, stack, blob->address, has_size ? 0 : walk->entry);
	return outcome;
}

/*
 * Whether the frame in walk->frame is the innermost. It need not be while the interpreter enters or
 * leaves a method: compiled callers leave the frame pointer at that of any older frame.
 */
static __always_inline bool is_innermost_frame(struct hotspot_walk *walk,
                                               const struct unwinder *unwinder)
{
	__u64 sp = unwinder->registers.value[REGISTER_SP], last_sp = walk->frame.last_sp;

	if (!last_sp)
		return true;
	if ((__s64)last_sp < 0)
		last_sp = walk->fp + last_sp * 8;
	if (!unwinder->is_interrupted)
		return !walk->is_in_java || last_sp - sp <= MAX_ADAPTED_ARGUMENTS;
	return last_sp - sp <= 8 || unwinder->registers.value[REGISTER_BYTECODE] == last_sp;
}

VERIFIED_ONCE int unwind_interpreted_frame(struct hotspot_walk *walk, struct stack *stack)
{
	if (!walk || !stack)
		return CUT_RUNTIME;

	struct hotspot_reader *reader = &walk->reader;
	struct unwinder *unwinder = &stack->unwinder;
	const struct interpreted_frame *frame = &walk->frame;
	const __u64 *value = unwinder->registers.value;
	bool is_read = take_frame_pointer(walk, unwinder) &&
	               read_user(&walk->frame, sizeof(*frame), walk->fp - INTERPRETED_BELOW_FP);

	if (is_read && unwinder->is_interrupted &&
	    walk->fp - value[REGISTER_SP] < INTERPRETED_BELOW_FP) {
		/* The frame is being pushed, and does not say yet whose it is. */
		push_stub_frame(walk, stack, 0, reader->vm.interpreter_start);
		return return_from_java(unwinder, frame->return_address,
		                        walk->fp == value[REGISTER_SP] ? value[REGISTER_BYTECODE]
		                                                       : frame->caller_sp,
		                        walk->fp);
	}
	if (!is_read || !is_innermost_frame(walk, unwinder) ||
	    !read_java_method(reader, frame->method)) {
		push_stub_frame(walk, stack, 0, reader->vm.interpreter_start);
		return return_from_method_entry(walk, unwinder);
	}

	__u64 position = value[REGISTER_BYTECODE] - reader->method.bytecode;

	if (!unwinder->is_interrupted || position >= reader->method.bytecode_size)
		position = frame->bytecode - reader->method.bytecode;
	identify_java_code(reader,
	                   hash_word(reader->method.first_lines, reader->method.bytecode_size));
	push_java_frame(walk, stack,
	                position < reader->method.bytecode_size ? position : POSITION_UNKNOWN);
	return return_from_java(unwinder, frame->return_address, frame->caller_sp, walk->fp);
}

/* The frame by which the JVM, or other native code through JNI, has called Java. */
VERIFIED_ONCE int unwind_call_stub(struct hotspot_walk *walk, struct stack *stack)
{
	if (!walk || !stack)
		return CUT_RUNTIME;
	push_stub_frame(walk, stack, 0, walk->reader.vm.call_stub_return);
	walk->returns_to_native = take_frame_pointer(walk, &stack->unwinder);
	return walk->returns_to_native ? return_from_frame(&stack->unwinder, walk->fp + 16, true)
	                               : CUT_RUNTIME;
}

/* For an address in the code cache. Gives what a step gives. */
static __always_inline int unwind_java_frame(struct hotspot_walk *walk, struct stack *stack)
{
	struct hotspot_reader *reader = &walk->reader;
	struct unwinder *unwinder = &stack->unwinder;
	__u64 ip = unwinder->registers.ip;
	int outcome = CUT_RUNTIME;
	bool is_method = false;

	walk->returns_to_native = false;
	walk->has_called_method &= walk->is_in_java;
	if (ip == reader->vm.call_stub_return) {
		outcome = unwind_call_stub(walk, stack);
	} else if (is_in_interpreter(&reader->vm, ip)) {
		is_method = true;
		outcome = unwind_interpreted_frame(walk, stack);
	} else if (!find_blob(reader, ip - unwinder->after_call)) {
		if (!walk->is_in_java)
			push_frame(stack, FRAME_ANONYMOUS | ip);
	} else if (reader->blob.is_nmethod) {
		is_method = true;
		outcome = unwind_compiled_frame(walk, stack);
	} else {
		outcome = unwind_stub_frame(walk, stack);
	}
	walk->has_called_method = is_method;
	walk->is_in_java &= !walk->returns_to_native;
	if (outcome == STEP_TAKEN && walk->is_in_java &&
	    !is_in_code_cache(&reader->vm, unwinder->registers.ip))
		outcome = CUT_RUNTIME;
	if (outcome != STEP_TAKEN && walk->is_in_java)
		rewind_stack(stack, &walk->first);
	return outcome;
}
