/* Turns the instructions in a kernel's file into those that can have run in their place. */
#pragma once

#include "isa/decode.h"

/* `code` is in the order of addresses, and file->kernel is set. */
void kernel_code_adjust(struct elf_file *file, instruction_list *code);
