/* The routines of bare.c for x86-64. Each takes a function to call, and a number. */
#pragma once

__asm__(".text\n"

        ".Lpushes:\n"
        "	push %rbx; push %rbp\n"
        "	mov %rsi, %rbp; mov %rdi, %rbx\n"
        "1:	call *%rbx\n"
        "	dec %rbp; jnz 1b\n"
        "	pop %rbp; pop %rbx; ret\n"

        ".Lsaves_below:\n" /* in the red zone */
        "	mov %rbp, -8(%rsp); xor %ebp, %ebp\n"
        "	mov -8(%rsp), %rbp; ret\n"

        ".Lrealigns:\n" /* as libjpeg-turbo does */
        "	push %rbp; mov %rsp, %rax\n"
        "	sub $4, %rsp; and $-32, %rsp; mov %rax, (%rsp)\n"
        "	mov %rsp, %rbp; lea -64(%rbp), %rsp\n"
        "	call *%rdi\n"
        "	mov %rbp, %rsp; pop %rsp; pop %rbp; ret\n"

        ".Lstores_sp:\n" /* as x264 does */
        "	mov %rsp, %rax; and $-64, %rsp; sub $128, %rsp; mov %rax, 120(%rsp)\n"
        "	call *%rdi\n"
        "	mov 120(%rsp), %rsp; ret\n"

        ".Lprobes:\n"
        "	lea -0x3000(%rsp), %r11\n"
        "1:	sub $0x1000, %rsp; orq $0, (%rsp); cmp %r11, %rsp; jne 1b\n"
        "	push %rax; call *%rdi\n"
        "	add $0x3008, %rsp; ret\n"

        ".Lswitches:\n"
        "	sub $24, %rsp; lea 3f(%rip), %rcx\n"
        "	movslq (%rcx, %rsi, 4), %rax; add %rcx, %rax; jmp *%rax\n"
        "1:	call *%rdi\n"
        "2:	add $24, %rsp; ret\n"
        "3:	.long 2b - 3b, 2b - 3b, 1b - 3b\n"
        "	.fill 1500, 1, 6\n" /* a table of bytes that are no instruction */
        "	.p2align 4\n"

        ".Lcomputes_jump:\n"
        "	push %rbx; push %rbp; push %rax\n"
        "	lea 1f - 2(%rip), %rax; add %rsi, %rax; jmp *%rax\n"
        "	ud2; ud2\n"
        "1:	call *%rdi\n"
        "	pop %rax; pop %rbp; pop %rbx; ret\n"

        ".Lmoves_return:\n"
        "	pop %rdx; inc %rsi; push %rdx; ret\n"

        ".Lmay_not_return:\n"
        "	sub $40, %rsp; test %rsi, %rsi; jz 1f\n"
        "	add $40, %rsp; ret\n"
        "1:	call *%rdi\n"
        ".Lfollows_no_return:\n"
        "	push %rax; call *%rdi; pop %rax; ret\n"

        ".Lhas_helper:\n" /* its CFI covers the helper, and is false there */
        "	.cfi_startproc\n"
        "	sub $40, %rsp; .cfi_def_cfa_offset 48\n"
        "	call 1f\n"
        "	.cfi_remember_state\n"
        "	add $40, %rsp; .cfi_def_cfa_offset 8\n"
        "	ret\n"
        "	.cfi_restore_state\n"
        "1:	push %rbx; call *%rdi; pop %rbx; ret\n"
        "	.cfi_endproc\n"

        ".Luncertain:\n" /* 5 instructions */
        "	shl $4, %rsi; sub %rsi, %rsp; movq $0, (%rsp); add %rsi, %rsp; ret\n");
