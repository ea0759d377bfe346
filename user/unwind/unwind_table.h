/* Makes a file's unwind table from all that the file can tell. */
#pragma once

#include "base/buffer.h"
#include "elf/debug_file.h"

/*
 * Appends the table (see unwind_abi.h) to out. A file that is not ELF gets an empty one, under
 * which frame pointers are followed. Safe to call from several threads.
 */
struct error *unwind_table_build(int fd, const struct file_place *place,
                                 const struct debug_search *search, struct buffer *out);
