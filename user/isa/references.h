/*
 * Finds what refers to some places in a file's code. It matches bytes and decodes nothing, so it is
 * quick, and can find a reference where there is none.
 */
#pragma once

#include "isa/jumps.h"

struct references {
	jump_list jumps;    /* direct jumps and branches, in no order */
	address_list taken; /* addresses that data holds or code computes; in no order */
};

/* `targets` is sorted. What a shared library exports counts as taken. */
void references_find(struct references *out, struct elf_file *file, const address_list *targets);
void references_free(struct references *references);
