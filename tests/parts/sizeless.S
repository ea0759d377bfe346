/*
 * Assembly whose symbols have no size. `is A, B` says that the instructions from there on are named
 * A, and B once the file is stripped; `none` stands for no name.
 */
.macro is full, stripped
.is.\full\().\stripped\().\@:
.endm

.macro exported name
	.globl \name
\name:
	is \name, \name
.endm

.macro typed name
	.type \name, %function
	exported \name
.endm

/* A function that only the full symbol table has. */
.macro hidden name
	.type \name, %function
\name:
	is \name, none
.endm

#ifdef __aarch64__
#define WORK add x0, x0, #1
#define CALL bl
#define JUMP b
#define BRANCH b.ne
#define COMPUTED_JUMP br x1
#else
#define WORK inc %rdi
#define CALL call
#define JUMP jmp
#define BRANCH jne
#define COMPUTED_JUMP jmp *%rsi
#endif

	.file "sizeless.S"
	.text
	typed with_rules
	.cfi_startproc
	WORK
a_loop:	WORK
	BRANCH a_loop
	COMPUTED_JUMP
a_case:	ret
	.cfi_endproc

	is none, none
	.cfi_startproc
	WORK
	ret
	.cfi_endproc

	exported with_no_type
	WORK
	BRANCH else_part
	WORK
	ret
else_part:
	WORK
	ret

	is none, none
	WORK
	ret

	typed tests_last
	JUMP condition
1:	WORK
condition:
	WORK
	BRANCH 1b
	ret

	typed ends_in_jump
	WORK
	JUMP jumped_to
jumped_to:
	is jumped_to, none
	WORK
	ret

	typed calls_its_neighbour
	CALL 1f
	WORK
1:	is none, none
	ret

	typed ends_in_abort
	CALL abort
	is none, none
	WORK
	ret

	.p2align 4
	typed ends_in_call
	CALL with_rules
	.p2align 4
	hidden after_a_call
	WORK
	ret

	typed has_cases
	COMPUTED_JUMP
	is has_cases, none
has_cases.first:
	ret
1:	WORK
	ret
	hidden after_cases
	ret

	typed has_data
	BRANCH 1f
	ret
#ifdef __aarch64__ /* which gets the mapping symbols $d and $x */
	.word 0
#endif
1:	WORK
	ret

	.globl sized
	.type sized, %function
sized:	is sized, sized
	WORK
	.globl inside_sized
inside_sized:
	ret
	.size sized, . - sized

	exported sized_with_no_type
	COMPUTED_JUMP
	ret
	.size sized_with_no_type, . - sized_with_no_type

	.globl unreachable
	.type unreachable, %function
unreachable:
	.cfi_startproc
	.cfi_endproc
	is none, none
	.cfi_startproc
	ret
	.cfi_endproc

	.globl _Z11unreachablev
	.type _Z11unreachablev, %function
_Z11unreachablev:
	ret

	.globl kernels_end
kernels_end:
	is none, none
	.cfi_startproc
	WORK
	ret
	.cfi_endproc

	.irp marker, kernels_start, kernels_begin, _stext
	.globl \marker
\marker:
	.cfi_startproc
	ret
	.cfi_endproc
	.endr

	exported _start
	ret

	typed timer_start
	ret

	.section .note.GNU-stack, "", %progbits
