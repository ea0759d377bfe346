/* ELF files that are compressed as a whole, as distributions ship the kernel's modules. */
#pragma once

#include "base/error.h"

/*
 * If the file is compressed with xz, zstd or gzip, closes *fd and puts an unpacked copy, held in
 * memory, in its place. Any other file is left alone.
 */
struct error *file_unpack(int *fd);
/* The length of a path without a last .xz, .zst or .gz. */
size_t unpacked_path_length(const char *path);
