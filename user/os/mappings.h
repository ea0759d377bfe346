/* The files that a process has mapped, from /proc. Any of this may hang, so it is for file jobs. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct process_mapping {
	uint64_t start, end, offset;
	bool is_executable;
	const char *path; /* in the process's root */
};

struct error *process_read_mappings(pid_t pid, struct buffer *text);
/* Takes the next mapping of a file from *rest, which points into that text. False at its end. */
bool process_next_mapping(char **rest, struct process_mapping *out);
/* An O_PATH descriptor, or -1. */
int process_open_root(pid_t pid);
/* The file itself, or else what now has its path. */
struct error *process_open_mapped(pid_t pid, int root, const struct process_mapping *mapping,
                                  int *fd);
