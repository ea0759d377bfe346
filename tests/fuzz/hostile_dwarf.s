/*
 * DWARF 4 for main, which spins for a moment. Each of these symbols, given with --defsym, adds one
 * trap: CYCLE, DEEP, SHARED_RANGES, SHARED_ABBREVIATIONS, EMPTY_ATTRIBUTES or MANY_FILES.
 */
	.text
	.globl main
	.type main, @function
main:	mov $100000000, %eax
1:	dec %eax
	jnz 1b
	ret
end:	.size main, end - main

	.section .note.GNU-stack, "", @progbits

	.section .debug_abbrev
	.ifdef SHARED_ABBREVIATIONS
	.set code, 10
	.rept 30000
	.uleb128 code, 0x34, 0, 0, 0
	.set code, code + 1
	.endr
	.endif
	.byte 1, 0x11, 1, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0, 0 /* a unit: lines, start, size */
	.byte 2, 0x2e, 1, 0x31, 0x13, 0x11, 0x01, 0x12, 0x06, 0, 0 /* a function: origin, start, size */
	.byte 3, 0x2e, 0, 0x03, 0x08, 0x3b, 0x0b, 0, 0             /* its origin: name, line */
	.byte 4, 0x2e, 0, 0x31, 0x13, 0, 0                         /* one that refers on */
	.byte 5, 0x0b, 1, 0, 0                                     /* a block */
	.byte 6, 0x1d, 0, 0x55, 0x17, 0, 0                         /* an inlined call: ranges */
	.byte 7, 0x11, 0, 0, 0                                     /* an empty unit */
	.ifdef EMPTY_ATTRIBUTES
	.byte 8, 0x34, 0
	.fill 300000, 2, 0x193f
	.byte 0, 0
	.endif
	.byte 0

	.section .debug_info
unit:	.long unit_end - unit - 4
	.short 4
	.long 0
	.byte 8, 1
	.long 0
	.quad main
	.long end - main
origin:
	.ifdef CYCLE
	.byte 4
	.long function - unit
	.else
	.byte 3
	.asciz "main"
	.byte 1
	.endif
function:
	.byte 2
	.long origin - unit
	.quad main
	.long end - main
	.ifdef DEEP
	.fill 1000000, 1, 5
	.fill 1000000, 1, 0
	.endif
	.ifdef SHARED_RANGES
	.fill 50000, 5, 6
	.endif
	.ifdef EMPTY_ATTRIBUTES
	.fill 300000, 1, 8
	.endif
	.byte 0, 0
unit_end:
	.ifdef SHARED_ABBREVIATIONS
	.rept 30000
	.byte 8, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8, 7
	.endr
	.endif

	.section .debug_ranges
	.rept 20000
	.quad 0, 1
	.endr
	.quad 0, 0

	.section .debug_line
lines:	.long lines_end - lines - 4
	.short 4
	.long program - fields
fields:	.byte 1, 1, 1, 0, 1, 1
	.ifdef MANY_FILES
	.fill 200000, 1, 'd'
	.endif
	.asciz "folder"
	.byte 0
	.ifdef MANY_FILES
	.fill 200000, 5, 0x010066
	.endif
	.asciz "main.c"
	.byte 1, 0, 0, 0
program:
	.byte 0, 9, 2
	.quad main
	.byte 1, 0, 9, 2
	.quad end
	.byte 0, 1, 1
lines_end:
