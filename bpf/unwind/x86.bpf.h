/* What the unwinder needs to know about x86-64. */
#pragma once

#include "unwind/registers.bpf.h"

#define USER_CODE_SELECTOR_32 0x23
/* A signal handler returns with the stack pointer at a ucontext_t. */
#define UCONTEXT_REGISTERS_AT 40

/* The start of mcontext_t */
struct signal_registers {
	__u64 r8_to_r15[8], di, si, bp, bx, dx, ax, cx, sp, ip;
};

static __always_inline void take_registers(struct registers *out, const struct user_regs *regs)
{
	*out = (struct registers){ .value = { regs->ax, regs->dx, regs->cx, regs->bx, regs->si,
		                              regs->di, regs->bp, regs->sp, regs->r8, regs->r9,
		                              regs->r10, regs->r11, regs->r12, regs->r13, regs->r14,
		                              regs->r15 },
		                   .ip = regs->ip };
}

static __always_inline bool take_signal_registers(struct registers *out)
{
	struct signal_registers regs;

	if (!read_user(&regs, sizeof(regs), out->value[REGISTER_SP] + UCONTEXT_REGISTERS_AT))
		return false;
	*out = (struct registers){ .value = { regs.ax, regs.dx, regs.cx, regs.bx, regs.si, regs.di,
		                              regs.bp, regs.sp },
		                   .ip = regs.ip };
	for (int i = 0; i < 8; i++)
		out->value[8 + i] = regs.r8_to_r15[i];
	return true;
}

static __always_inline bool is_32_bit(const struct user_regs *regs)
{
	return (__u16)regs->cs == USER_CODE_SELECTOR_32;
}

/* Whether ip follows a syscall instruction, which leaves it in rcx. After an exec it does not. */
static __always_inline bool is_in_system_call(const struct user_regs *regs)
{
	return (__s64)regs->orig_ax >= 0 && regs->cx == regs->ip;
}

static __always_inline bool is_signal_return(__u64 address)
{
	return code_at(address) == 0x0f0000000fc0c748; /* mov $15, %rax; syscall */
}

/*
 * For the first and last steps of a function, where the frame pointer is the caller's: how far
 * above the stack pointer the return address is. Otherwise -1.
 */
static __always_inline int return_address_depth(__u64 code)
{
	if ((__u8)code == 0xc3 /* ret */ || (__u32)code == 0xe5894855 /* push %rbp; mov */ ||
	    (code & 0xffffffffff) == 0x55fa1e0ff3 /* endbr64; push %rbp */)
		return 0;
	return (code & 0xffffff) == 0xe58948 /* mov %rsp, %rbp */ ? 8 : -1;
}

/* The target of the direct call that ends at address, or 0. */
static __always_inline __u64 direct_call_target(__u64 address)
{
	__u64 before = code_at(address - 8);

	return (__u8)(before >> 24) == 0xe8 ? address + ((__s64)before >> 32) : 0;
}

/* Whether a call instruction could end at address. */
static __always_inline bool follows_call(__u64 address)
{
	__u64 before = code_at(address - 8);

	if ((__u8)(before >> 24) == 0xe8)
		return true;
	for (int length = 2; length <= 7; length++)
		if ((before >> (64 - 8 * length) & 0x38ff) == 0x10ff) /* ff /2 */
			return true;
	return false;
}
