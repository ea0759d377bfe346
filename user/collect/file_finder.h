/* Opens the file that the sampler announced, whatever has become of its path or its process. */
#pragma once

#include "collect/programs.h"

struct found_file {
	int fd;     /* -1 if it could not be opened */
	int root;   /* the directory in which path lies, or -1 */
	char *path; /* as the process knew it */
};

/* Only ever opens the very file that was mapped, unchanged since. */
struct found_file find_announced_file(struct tallyprof_bpf *bpf, const struct file_event *event);
void found_file_close(struct found_file *file);
