/* Opens the file that the sampler announced, whatever has become of its path or its process. */
#pragma once

#include "collect/programs.h"
#include "symbolize/native.h"

/* Only ever opens the very file that was mapped, unchanged since. */
struct mapped_file find_announced_file(struct tallyprof_bpf *bpf, const struct file_event *event);
void mapped_file_close(struct mapped_file *file);
