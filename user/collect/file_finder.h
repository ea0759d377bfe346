/* Opens the file that the sampler announced, whatever has become of its path or its process. */
#pragma once

#include "collect/programs.h"

/* The path as the process knew it. Free it. */
char *announced_path(const struct file_event *event);
/* Only ever gives the very file that was mapped, unchanged since. */
struct error *open_announced_file(struct tallyprof_bpf *bpf, const struct file_event *event,
                                  int *fd);
/* A copy of the vDSO, which the kernel maps into every process. */
struct error *open_vdso(int *fd);
