/* Two functions and their pclntab, as Go 1.20 lays it out. A real one has hundreds of kilobytes. */
	.text
text:	.fill 64, 1, 0

	.section .go.buildinfo, "a"
	.byte 0

	.section .gopclntab, "aw"
	.balign 8
table:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 2, 0, text, names - table, units - table, files - table, values - table, functions - table
names:	.asciz "main.main"
second_name:
	.asciz "runtime.asyncPreempt"
units:	.long 0
files:	.asciz "main.go"
values:	.byte 0, 2, 4, 48, 24, 47, 4, 0
in_file:
	.byte 2, 32, 0
lines:	.byte 22, 8, 20, 24, 0
in_call:
	.byte 0, 8, 2, 24, 0
calls:	.long 0, second_name - names, 0, 18
functions:
	.long 0, first - functions, 32, second - functions, 64
first:	.long 0, 0, 0, 0, 1, in_file - values, lines - values, 3, 0, 9, 0x04000000
	.long 0, 0, in_call - values, -1, -1, -1, calls - table
second:	.long 32, second_name - names, 0, 0, 1, 0, 0, 0, 0, 0, 0x200
