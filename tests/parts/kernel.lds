/* Links kernel.c as an image whose text is laid out as the loader would lay out the module's. */
SECTIONS {
	. = 0xffffffff81000000;
	.head.text : { LONG(0) }
	.text : ALIGN(64) { _stext = .; *(.text .text.* .exit.text .altinstr_replacement) }
	.altinstr_aux : { *(.altinstr_aux) }
	.init.text : { *(.init.text) }
	.data : {
		__start___jump_table = .;
		*(__jump_table)
		__stop___jump_table = .;
		*(.data)
	}
}
