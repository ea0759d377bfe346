/* Two functions and their pclntab, as Go 1.20 lays it out. A real one has hundreds of kilobytes. */
	.text
text:	.fill 64, 1, 0

	.section .go.buildinfo, "a"
	.byte 0

	.section .gopclntab, "aw"
	.balign 8
table:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 2, 0, text, names - table, 0, 0, values - table, functions - table
names:	.asciz "main.main"
second_name:
	.asciz "runtime.asyncPreempt"
values:	.byte 0, 2, 4, 48, 24, 47, 4, 0
functions:
	.long 0, first - functions, 32, second - functions, 64
first:	.long 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0
second:	.long 32, second_name - names, 0, 0, 1, 0, 0, 0, 0, 0, 0x200
