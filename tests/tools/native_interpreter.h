/* The look-ahead interpreter, compiled for user space, on one region of our own memory. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <string.h>

#define VERIFIED_ONCE static
#define READ_ONCE(x) (x)
#define AT_MOST(variable, max) ((variable) <= (max))
#define barrier_var(variable) ((void)0)

#ifdef __aarch64__
struct user_regs {
	__u64 x[31], sp, ip, pstate;
};
#else
struct user_regs {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};
#endif

#include "lookahead/interpreter.bpf.h"

/* All that the interpreter may touch. Both ends are aligned to lines. */
static __u64 region_start, region_end;
/* It may write only from here on. */
static __u64 writable_start;

static __always_inline __u64 permissions_at(struct machine *machine, __u64 address, __u64 *end)
{
	*end = region_end;
	if (address < region_start || address >= region_end)
		return 0;
	return address < writable_start ? MAY_READ : MAY_READ | MAY_WRITE;
}

static __always_inline bool read_thread(void *to, __u64 size, __u64 address)
{
	memcpy(to, (void *)address, size);
	return true;
}
