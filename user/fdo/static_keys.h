/*
 * A static key is one switch for many jump labels, and most keys are never flipped: those of the
 * tracepoints, for one. Without samples to go by, the estimate would share a label's flow between
 * its two ways. So the samples at all of a key's labels decide together whether it was flipped.
 */
#pragma once

#include "elf/kernel_tables.h"
#include "fdo/observed.h"

/*
 * Sets is_unchanged for each label whose other way leads to code that nothing else leads to, if no
 * such code of its key was seen to run. `tables` are those of file->kernel.
 */
void static_keys_find_unchanged(struct kernel_tables *tables, const struct observed *observed,
                                struct elf_file *file, const struct symtab *symbols);
