/*
 * The x86-64 code with which HotSpot's compilers build and remove a frame, and call a stub.
 *
 *   to build     push %rbp; [mov %rsp,%rbp;] sub $SIZE-16,%rsp
 *      or        sub $SIZE-8,%rsp; mov %rbp,SIZE-16(%rsp)
 *   to remove    add $SIZE-16,%rsp; pop %rbp; cmp N(%r15),%rsp; ja; ret
 *      or        leave; cmpq $0,8(%r15); jne; ret
 */
#pragma once

#include "runtimes/hotspot_code.bpf.h"

#define CODE_BEFORE 16
/* A frame is built at most so far before the place from which HotSpot calls it complete. */
#define CODE_AFTER 48

/* The code around an address. */
struct nearby_code {
	__u8 bytes[CODE_BEFORE + CODE_AFTER + sizeof(__u64)];
};

/* How much of its frame an interrupted function has. */
enum frame_state {
	FRAME_ABSENT,     /* the return address is on top of the stack */
	FRAME_PUSHED,     /* the saved frame pointer is on top of that */
	FRAME_FP_UNSAVED, /* it has its size, but the frame pointer is still to be saved */
	FRAME_WHOLE,
};

static __always_inline __u64 code_word(const struct nearby_code *code, int distance)
{
	return FIELD(__u64, code->bytes, CODE_BEFORE + distance);
}

/* The N of `sub $N,%rsp`, or 0. */
static __always_inline __u32 subtracted_from_sp(__u64 bytes)
{
	if ((bytes & 0xffffff) == 0xec8348)
		return (__u8)(bytes >> 24);
	return (bytes & 0xffffff) == 0xec8148 ? (__u32)(bytes >> 24) : 0;
}

static __always_inline bool sets_frame_pointer(__u64 bytes)
{
	return (bytes & 0xffffff) == 0xec8b48 || (bytes & 0xffffff) == 0xe58948;
}

/* `left` is how far it is to where the frame is complete. */
VERIFIED_ONCE int state_in_prologue(const struct nearby_code *code, __u64 left, __u64 frame_size)
{
	if (!code)
		return FRAME_ABSENT;

	__u64 here = code_word(code, 0);

	/* A method that may no longer be entered begins with a jump. */
	if ((__u8)here == 0xe9)
		return FRAME_ABSENT;
	for (int ahead = 0; ahead < CODE_AFTER && (__u64)ahead < left; ahead++) {
		__u64 size = subtracted_from_sp(code_word(code, ahead));

		if (size && size == frame_size - 16)
			return !ahead || sets_frame_pointer(here) ? FRAME_PUSHED : FRAME_ABSENT;
		if (size == frame_size - 8)
			return FRAME_ABSENT;
	}
	if (left > CODE_AFTER)
		return FRAME_ABSENT;
	return ((__u32)here & 0xff3fffff) == 0x242c8948 /* mov %rbp,N(%rsp) */ ? FRAME_FP_UNSAVED
	                                                                       : FRAME_WHOLE;
}

static __always_inline bool follows_add_to_sp(const struct nearby_code *code, int distance)
{
	return (code_word(code, distance - 4) & 0xffffff) == 0xc48348 ||
	       (code_word(code, distance - 7) & 0xffffff) == 0xc48148;
}

static __always_inline bool is_return_poll(__u64 bytes)
{
	return (bytes & 0x3fffff) == 0x273b49; /* cmp N(%r15),%rsp */
}

/* leave; cmpq $0,8(%r15) */
static __always_inline bool leaves_and_checks(__u64 bytes)
{
	return (bytes & 0xfffffdffff) == 0x087f8149c9;
}

VERIFIED_ONCE int state_in_body(const struct nearby_code *code)
{
	if (!code)
		return FRAME_WHOLE;

	__u64 here = code_word(code, 0);

	if ((__u8)here == 0x5d && follows_add_to_sp(code, 0))
		return FRAME_PUSHED;
	if ((__u8)here == 0xc3 || is_return_poll(here) || leaves_and_checks(code_word(code, -1)) ||
	    ((__u8)code_word(code, -1) == 0x5d && follows_add_to_sp(code, -1)))
		return FRAME_ABSENT;
	if ((__u16)here == 0x870f /* ja */ &&
	    (is_return_poll(code_word(code, -4)) || is_return_poll(code_word(code, -7))))
		return FRAME_ABSENT;
	if ((__u16)here == 0x850f /* jne */ &&
	    (leaves_and_checks(code_word(code, -6)) || leaves_and_checks(code_word(code, -9))))
		return FRAME_ABSENT;
	return FRAME_WHOLE;
}

static __always_inline bool read_nearby_code(struct nearby_code *code, __u64 address)
{
	return read_user(code->bytes, sizeof(code->bytes), address - CODE_BEFORE);
}

/* Where the call that ends at this address goes, if the code says so. Otherwise 0. */
static __always_inline __u64 target_of_call(struct nearby_code *code, __u64 return_address)
{
	if (!read_user(code->bytes, CODE_BEFORE, return_address - CODE_BEFORE))
		return 0;
	if ((__u16)code_word(code, -13) == 0xba49 /* movabs $N,%r10 */ &&
	    (code_word(code, -3) & 0xffffff) == 0xd2ff41 /* call *%r10 */)
		return code_word(code, -11);
	return (__u8)code_word(code, -5) == 0xe8 ? return_address + (__s32)code_word(code, -4) : 0;
}
