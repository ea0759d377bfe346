/*
 * Opens the file that the sampler announced, whatever has become of its path or its process. This
 * may hang, so it is for the `work` of a job whose owner keeps the BPF object.
 */
#pragma once

#include "collect/programs.h"

struct found_file {
	int fd;   /* -1 if it could not be opened */
	int root; /* the directory in which its path lies, or -1 */
};

/* The path as the process knew it. Free it. */
char *announced_path(const struct file_event *event);
/* Only ever opens the very file that was mapped, unchanged since. */
struct found_file find_announced_file(struct tallyprof_bpf *bpf, const struct file_event *event);
/* For a job: the key under which the sampler would know this open file. False on failure. */
bool find_file_key(struct tallyprof_bpf *bpf, int fd, struct file_key *key);
