/* Reading files, including those whose paths a profiled program controls. */
#pragma once

#include <fcntl.h>

#include "base/buffer.h"
#include "base/error.h"

/* For open_regular: the path is our own, and resolves as usual. */
#define OWN_ROOT AT_FDCWD

/*
 * Opens a regular file for reading. A FIFO or a device is refused without being opened, so it can
 * neither block nor act. Unless root is OWN_ROOT, the path and its links stay inside that
 * directory.
 */
struct error *open_regular(int root, const char *path, int *fd);
/* An O_PATH descriptor under the same rule, or -1 with errno set. */
int open_handle(int root, const char *path);
/* Appends the rest of fd to out; more than limit bytes is an error. */
struct error *read_all(int fd, size_t limit, struct buffer *out);
/* Appends a whole file, such as one of /proc, to out. */
struct error *read_file(const char *path, size_t limit, struct buffer *out);
/* Has the kernel start to read the file, and does not wait. Errors are left to the later read. */
void prefetch_file(const char *path);
/* How much of a file of this size is not holes. */
uint64_t stored_size(int fd, uint64_t size);
/* The number in a one-line file such as a sysctl, or fallback. */
long read_number(const char *path, long fallback);
