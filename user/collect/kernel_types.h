/*
 * To fit the programs to this kernel, libbpf searches all of its 150,000 types once for each type
 * that they use, which would be a quarter of the cost of starting. It gets a short list instead.
 */
#pragma once

#include <bpf/btf.h>

/*
 * fd, which path names, is open on the kernel's types. Afterwards it holds only those that share a
 * name with one of ours; or, if they could not be picked out, still all of them.
 */
void kernel_types_narrow(int fd, const char *path, const struct btf *ours);
