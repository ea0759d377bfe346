/* What the unwinder needs to know about x86-64. */
#pragma once

#include "unwind/registers.bpf.h"

#define USER_CODE_SELECTOR_32 0x23
/* A signal handler returns with the stack pointer at a ucontext_t. */
#define UCONTEXT_REGISTERS_AT 40
#define END_BRANCH 0xfa1e0ff3 /* endbr64 */
/* How far a call moves the stack pointer. */
#define CALL_DEPTH 8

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

/*
 * Whether ip follows the syscall instruction that the task is in. After an exec it does not. That
 * instruction leaves ip in rcx, which saves a read; but under FRED it leaves rcx alone.
 */
static __always_inline bool is_in_system_call(const struct user_regs *regs)
{
	__u16 before = 0;

	if ((__s64)regs->orig_ax < 0)
		return false;
	return regs->cx == regs->ip ||
	       (read_user(&before, sizeof(before), regs->ip - sizeof(before)) && before == 0x050f);
}

/* `code` is code_at(address). */
static __always_inline bool is_signal_return(__u64 address, __u64 code)
{
	return code == 0x0f0000000fc0c748; /* mov $15, %rax; syscall */
}

/* Whether this is where makecontext has a fiber's function return to. */
static __always_inline bool is_context_start(__u64 address)
{
	__u64 code = code_at(address);

	if ((__u32)code == END_BRANCH)
		code = code_at(address + 4);
	return code == 0x48243c8b48dc8948; /* mov %rbx, %rsp; mov (%rsp), %rdi; test */
}

/* Whether this is where a thread's function returns to, in the clone of glibc or of musl. */
static __always_inline bool is_thread_exit(__u64 address)
{
	__u64 code = code_at(address);

	return code == 0x0000003cb8c78948 /* mov %rax, %rdi; mov $60, %eax */ ||
	       code == 0x050f3cb0c031c789; /* mov %eax, %edi; xor; mov $60, %al; syscall */
}

static __always_inline struct stack_effect stack_effect_of(__u64 code)
{
	struct stack_effect effect = NO_EFFECT;
	bool is_extended = (__u8)code == 0x41; /* the prefix for r8 to r15 */
	__u64 rest = is_extended ? code >> 8 : code;

	if ((code & 0xd7fdff) == 0xc48148 && (code >> 19 & 1) == (code >> 21 & 1)) {
		bool is_short = code & 0x200, is_sub = code & 0x80000; /* add or sub $N, %rsp */
		__s32 amount = is_short ? (__s8)(code >> 24) : (__s32)(code >> 24);

		effect.sp_change = is_sub ? -amount : amount;
		effect.size = is_short ? 4 : 7;
	} else if ((rest & 0xf8) == 0x58 && (__u8)code != 0x5c) { /* pop, but not into %rsp */
		effect.sp_change = 8;
		effect.loads[0] = (__u8)code == 0x5d   ? REGISTER_FP
		                  : (__u8)code == 0x5b ? REGISTER_BASE
		                                       : NO_REGISTER;
		effect.size = 1 + is_extended;
	} else if ((rest & 0xf8ff) == 0xd0ff) { /* call *REGISTER */
		effect.is_call = true;
		effect.size = 2 + is_extended;
	} else if ((__u32)code == END_BRANCH) {
		effect.size = 4;
	} else if ((__u8)code == 0xc3 || (__u8)code == 0x90 /* nop */) {
		effect.is_return = (__u8)code == 0xc3;
		effect.size = 1;
	}
	return effect;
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
