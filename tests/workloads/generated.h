/* A loop in anonymous memory, as a JIT compiler would make it. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

/* Makes so many rounds. On each it writes to `page`, and so takes a page fault the first time. */
typedef void loop_fn(long rounds, volatile char *page);

#ifdef __aarch64__
static const unsigned framed[] = {
	0xa9bf7bfd,             /* stp x29, x30, [sp, #-16]! */
	0x910003fd,             /* mov x29, sp */
	0x39000020,             /* strb w0, [x1] */
	0xf1000400, 0x54ffffc1, /* subs x0, x0, #1; b.ne */
	0xa8c17bfd, 0xd65f03c0, /* ldp x29, x30, [sp], #16; ret */
};
static const unsigned careless[] = {
	0xa9bf7bfd,             /* stp x29, x30, [sp, #-16]! */
	0xaa0003fd,             /* mov x29, x0 */
	0x39000020,             /* strb w0, [x1] */
	0xf10007bd, 0x54ffffc1, /* subs x29, x29, #1; b.ne */
	0xa8c17bfd, 0xd65f03c0,
};
#else
static const unsigned char framed[] = {
	0x55,             /* push %rbp */
	0x48, 0x89, 0xe5, /* mov %rsp, %rbp */
	0x88, 0x06,       /* mov %al, (%rsi) */
	0x48, 0xff, 0xcf, /* dec %rdi */
	0x75, 0xf9,       /* jnz */
	0x5d, 0xc3,       /* pop %rbp; ret */
};
static const unsigned char careless[] = {
	0x55, 0x57, 0x57, /* push %rbp; push %rdi; push %rdi */
	0x48, 0x89, 0xfd, /* mov %rdi, %rbp */
	0x88, 0x06,       /* mov %al, (%rsi) */
	0x48, 0xff, 0xcd, /* dec %rbp */
	0x75, 0xf9,       /* jnz */
	0x58, 0x58, 0x5d, 0xc3,
};
#endif

/* At most a page of it. */
static inline void *copy_to_code(const void *bytes, size_t size)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		exit(1);
	memcpy(code, bytes, size);
	__builtin___clear_cache(code, code + 4096);
	return code;
}

/* A careless loop keeps other data in the frame pointer. */
static inline loop_fn *generate_loop(bool is_careless)
{
	return (loop_fn *)(is_careless ? copy_to_code(careless, sizeof(careless))
	                               : copy_to_code(framed, sizeof(framed)));
}

/* page may be NULL. */
static KEEP void run_code(loop_fn *code, long rounds, volatile char *page)
{
	volatile char own;

#ifdef __aarch64__ /* where code without a rule leads only to a caller with a frame pointer */
	__asm__ volatile("" ::"r"(__builtin_frame_address(0)));
#endif
	code(rounds, page ? page : &own);
	NO_TAIL_CALL();
}
