/*
 * Passes once through each way in which hand-written code describes its frame, and through the
 * stubs that runtimes generate, in few enough instructions to be single-stepped. The caller can be
 * found everywhere but in the 4 instructions of `borrows_scratch`, which writes the register that
 * has its caller's CFA.
 */
#include "generated.h"
#include "steppable.h"

typedef void callback(void);
/* Each calls its argument. */
void cfa_in_fp(callback *), cfa_in_base(callback *), cfa_in_saved_1(callback *),
	cfa_in_saved_2(callback *), cfa_in_saved_3(callback *), cfa_in_saved_4(callback *);
callback cfa_in_scratch, cfa_in_borrowed, saves_by_sp, saves_in_register, unusual_rule;

#ifdef __aarch64__
#define SPOIL_REGISTERS() __asm__ volatile("mov x19, sp; mov x20, sp" ::: "x19", "x20")

__asm__(".macro begin name; .text; .type \\name, %function; \\name: .cfi_startproc; .endm\n"
        ".macro end name; ret; .cfi_endproc; .size \\name, . - \\name; .endm\n"

        ".macro cfa_in name, reg, branch, callee\n"
        "begin \\name\n"
        "stp \\reg, x30, [sp, #-16]!; .cfi_def_cfa_offset 16\n"
        ".cfi_offset \\reg, -16; .cfi_offset x30, -8\n"
        "mov \\reg, sp; .cfi_def_cfa_register \\reg\n"
        "sub sp, sp, #80\n"
        "\\branch \\callee\n"
        "mov sp, \\reg; .cfi_def_cfa_register sp\n"
        "ldp \\reg, x30, [sp], #16; .cfi_def_cfa_offset 0; .cfi_restore \\reg; .cfi_restore x30\n"
        "end \\name\n"
        ".endm\n"
        "cfa_in cfa_in_fp, x29, blr, x0\n"
        "cfa_in cfa_in_base, x19, blr, x0\n"
        /* These are not followed through a callee that saves them. */
        "cfa_in cfa_in_saved_1, x20, bl, spares_scratch\n"
        "cfa_in cfa_in_saved_2, x21, bl, spares_scratch\n"
        "cfa_in cfa_in_saved_3, x24, bl, spares_scratch\n"
        "cfa_in cfa_in_saved_4, x28, bl, spares_scratch\n"
        "cfa_in cfa_in_scratch, x9, bl, spares_scratch\n"
        "cfa_in cfa_in_borrowed, x9, bl, borrows_scratch\n"

        "begin spares_scratch; mov x10, #2; 1: subs x10, x10, #1; b.ne 1b; end spares_scratch\n"
        "begin borrows_scratch; mov x10, x9; add x9, x9, #16; mov x9, x10; end borrows_scratch\n"

        /* x29 and x30 are at sp + 0 and sp + 8 */
        "begin saves_by_sp\n"
        "stp x29, x30, [sp, #-16]!; .cfi_def_cfa_offset 16\n"
        ".cfi_escape 0x10, 29, 2, 0x8f, 0; .cfi_escape 0x10, 30, 2, 0x8f, 8\n"
        "mov x29, #1; mov x30, #1\n"
        "ldp x29, x30, [sp], #16; .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30\n"
        "end saves_by_sp\n"

        "begin saves_in_register\n"
        "mov x11, x29; .cfi_register x29, x11\n"
        "mov x29, #1; mov x29, x11; .cfi_restore x29\n"
        "end saves_in_register\n"

        "begin unusual_rule\n"
        "mov x15, x30; .cfi_register x30, x15\n"
        "bl spares_scratch\n"
        "mov x30, x15; .cfi_restore x30\n"
        "end unusual_rule\n");

static const unsigned stubs[][8] = {
	/* stp x29, x30, [sp, #-16]!; blr x0; ldp x29, x30, [sp], #16; ret */
	{ 0xa9bf7bfd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 },
};
#else
#define SPOIL_REGISTERS()                                                                          \
	__asm__ volatile(".irp reg, rbx, r12, r13, r14, r15; mov %%rsp, %%\\reg; .endr" ::         \
	                         : "rbx", "r12", "r13", "r14", "r15")

__asm__(".macro begin name; .text; .type \\name, @function; \\name: .cfi_startproc; .endm\n"
        ".macro end name; ret; .cfi_endproc; .size \\name, . - \\name; .endm\n"

        ".macro cfa_in name, reg, callee\n"
        "begin \\name\n"
        "push \\reg; .cfi_def_cfa_offset 16; .cfi_offset \\reg, -16\n"
        "mov %rsp, \\reg; .cfi_def_cfa_register \\reg\n"
        "sub $80, %rsp; and $-64, %rsp\n"
        "call \\callee\n"
        "mov \\reg, %rsp; .cfi_def_cfa_register %rsp\n"
        "pop \\reg; .cfi_def_cfa_offset 8; .cfi_restore \\reg\n"
        "end \\name\n"
        ".endm\n"
        "cfa_in cfa_in_fp, %rbp, *%rdi\n"
        "cfa_in cfa_in_base, %rbx, *%rdi\n"
        "cfa_in cfa_in_saved_1, %r12, *%rdi\n"
        "cfa_in cfa_in_saved_2, %r13, *%rdi\n"
        "cfa_in cfa_in_saved_3, %r14, *%rdi\n"
        "cfa_in cfa_in_saved_4, %r15, *%rdi\n"
        "cfa_in cfa_in_scratch, %rax, spares_scratch\n"
        "cfa_in cfa_in_borrowed, %rax, borrows_scratch\n"

        "begin spares_scratch\n"
        "mov $2, %ecx; 1: call reads_scratch; dec %ecx; jnz 1b\n"
        "end spares_scratch\n"
        "begin reads_scratch; mov (%rax), %rdx; end reads_scratch\n"
        "begin borrows_scratch\n"
        "mov %rax, %rdx; add $16, %rax; mov %rdx, %rax\n"
        "end borrows_scratch\n"

        /* The CFA is *(rsp + 16) + 8, and rbp and rbx are at rsp + 0 and rsp + 8. */
        "begin saves_by_sp\n"
        "mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
        "sub $32, %rsp; and $-32, %rsp\n"
        "mov %rax, 16(%rsp); .cfi_escape 0x0f, 5, 0x77, 16, 0x06, 0x23, 8\n"
        "mov %rbp, (%rsp); .cfi_escape 0x10, 6, 2, 0x77, 0\n"
        "mov %rbx, 8(%rsp); .cfi_escape 0x10, 3, 2, 0x77, 8\n"
        "xor %eax, %eax; xor %ebp, %ebp; xor %ebx, %ebx\n"
        "mov (%rsp), %rbp; .cfi_restore %rbp\n"
        "mov 8(%rsp), %rbx; .cfi_restore %rbx\n"
        "mov 16(%rsp), %rsp; .cfi_def_cfa_register %rsp\n"
        "end saves_by_sp\n"

        "begin saves_in_register\n"
        "mov %rbp, %r11; .cfi_register %rbp, %r11\n"
        "xor %ebp, %ebp; mov %r11, %rbp; .cfi_restore %rbp\n"
        "end saves_in_register\n"

        /* The CFA is *(rsp + 8 + 8 * r9) + 8. */
        "begin unusual_rule\n"
        "mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
        "mov $5, %r9d; sub $64, %rsp; and $-32, %rsp\n"
        "mov %rax, 8(%rsp, %r9, 8)\n"
        ".cfi_escape 0x0f, 10, 0x77, 8, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8\n"
        "xor %eax, %eax\n"
        "mov 8(%rsp, %r9, 8), %rsp; .cfi_def_cfa %rsp, 8\n"
        "end unusual_rule\n");

/* CPython's, for 3.12 with and without endbr64, and for 3.13. */
static const unsigned char stubs[][32] = {
	/* sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
	{ 0x48, 0x83, 0xec, 0x08, 0xff, 0xd7, 0x48, 0x83, 0xc4, 0x08, 0xc3 },
	{ 0xf3, 0x0f, 0x1e, 0xfa, 0x48, 0x83, 0xec, 0x08, 0xff, 0xd7, 0x48, 0x83, 0xc4, 0x08,
	  0xc3 },
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	{ 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 },
};
#endif

KEEP void spoils_registers(void)
{
	SPOIL_REGISTERS();
}

/* Saves no register, so the walk must look past it. */
KEEP void passes_on(void)
{
	spoils_registers();
	NO_TAIL_CALL();
}

/* Saves them, and has a callee that saves them again. */
KEEP void spoils_twice(void)
{
	SPOIL_REGISTERS();
	passes_on();
	NO_TAIL_CALL();
}

KEEP void call_stubs(void)
{
	char(*code)[sizeof(*stubs)] = copy_to_code(stubs, sizeof(stubs));

	for (size_t i = 0; i < sizeof(stubs) / sizeof(*stubs); i++)
		((void (*)(callback *))code[i])(passes_on);
}

int main(void)
{
	static void (*const callers[])(callback *) = { cfa_in_base, cfa_in_saved_1, cfa_in_saved_2,
		                                       cfa_in_saved_3, cfa_in_saved_4 };
	static callback *const under_fp[] = { cfa_in_scratch,    cfa_in_borrowed, saves_by_sp,
		                              saves_in_register, unusual_rule,    call_stubs };

	for (size_t i = 0; i < sizeof(callers) / sizeof(*callers); i++) {
		callers[i](passes_on);
		callers[i](spoils_twice);
	}
	for (size_t i = 0; i < sizeof(under_fp) / sizeof(*under_fp); i++)
		cfa_in_fp(under_fp[i]);
	cfa_in_base(saves_by_sp);
	return 0;
}
