#pragma once

/* Defines `name` as the text of a file, whose path counts from the top of the source tree. */
#define EMBED_TEXT(name, path)                                                                     \
	extern const char name[];                                                                  \
	__asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n.incbin \"" path             \
	        "\"\n.byte 0\n.popsection")
