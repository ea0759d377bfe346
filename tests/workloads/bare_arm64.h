/* The routines of bare.c for arm64. Each takes a function to call, and a number. */
#pragma once

__asm__(".text\n"
        ".p2align 2\n"

        ".Lpushes:\n"
        "	stp x19, x29, [sp, #-32]!; str x30, [sp, #16]\n"
        "	mov x29, x1; mov x19, x0\n"
        "1:	blr x19\n"
        "	subs x29, x29, #1; b.ne 1b\n"
        "	ldr x30, [sp, #16]; ldp x19, x29, [sp], #32; ret\n"

        ".Lsaves_below:\n"
        "	str x29, [sp, #-16]!; mov x29, #0\n"
        "	ldr x29, [sp], #16; ret\n"

        ".Lrealigns:\n"
        "	stp x29, x30, [sp, #-16]!; mov x29, sp\n"
        "	sub x9, sp, #128; and sp, x9, #-64\n"
        "	blr x0\n"
        "	mov sp, x29; ldp x29, x30, [sp], #16; ret\n"

        ".Lstores_sp:\n"
        "	str x30, [sp, #-16]!; mov x10, sp\n"
        "	sub x9, sp, #128; and sp, x9, #-64; str x10, [sp, #8]\n"
        "	blr x0\n"
        "	ldr x10, [sp, #8]; mov sp, x10; ldr x30, [sp], #16; ret\n"

        ".Lprobes:\n"
        "	sub x12, sp, #0xa000\n"
        "1:	sub sp, sp, #0x1000; str xzr, [sp]; cmp sp, x12; b.ne 1b\n"
        "	str x30, [sp]; blr x0; ldr x30, [sp]\n"
        "	mov x12, #0xa000; add sp, sp, x12; ret\n"

        ".Lswitches:\n"
        "	str x30, [sp, #-32]!; cmp x1, #2; b.hi 2f\n"
        "	adr x9, 3f; ldrb w9, [x9, x1]; adr x10, 1f; add x9, x10, w9, sxtb #2; br x9\n"
        "1:	blr x0\n"
        "2:	ldr x30, [sp], #32; ret\n"
        "3:	.byte 1, 1, 0, 0\n"
        "	.fill 1500, 1, 6\n" /* a table of bytes that are no instruction */

        ".Lcomputes_jump:\n"
        "	str x30, [sp, #-16]!\n"
        "	adr x9, 1f + 2; sub x9, x9, x1; br x9\n"
        "	brk #0\n"
        "1:	blr x0\n"
        "	ldr x30, [sp], #16; ret\n"

        ".Lmoves_return:\n"
        "	mov x15, x30; mov x30, #0; ret x15\n"

        ".Lmay_not_return:\n"
        "	str x30, [sp, #-48]!; cbz x1, 1f\n"
        "	ldr x30, [sp], #48; ret\n"
        "1:	blr x0\n"
        ".Lfollows_no_return:\n"
        "	str x30, [sp, #-16]!; blr x0; ldr x30, [sp], #16; ret\n"

        ".Lhas_helper:\n" /* its CFI covers the helper, and is false there */
        "	.cfi_startproc\n"
        "	str x30, [sp, #-48]!; .cfi_def_cfa_offset 48; .cfi_offset x30, -48\n"
        "	bl 1f\n"
        "	.cfi_remember_state\n"
        "	ldr x30, [sp], #48; .cfi_def_cfa_offset 0; .cfi_restore x30\n"
        "	ret\n"
        "	.cfi_restore_state\n"
        "1:	str x30, [sp, #-16]!; blr x0; ldr x30, [sp], #16; ret\n"
        "	.cfi_endproc\n"

        ".Luncertain:\n" /* 5 instructions */
        "	lsl x1, x1, #4; sub sp, sp, x1; str xzr, [sp]; add sp, sp, x1; ret\n");
