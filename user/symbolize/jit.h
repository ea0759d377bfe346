/*
 * The symbolizer for code that has no file, which is named from each process's perf map. That also
 * serves for the code in files that have no symbol for it.
 */
#pragma once

#include "symbolize/image.h"
#include "symbolize/symbolizer.h"

/* A process that the sampler has seen to run such code. */
struct jit_process {
	uint64_t started_ns; /* on CLOCK_BOOTTIME */
	uint32_t pid;
	uint32_t own_pid; /* in its own namespace, by which its /tmp/perf-PID.map is named */
	uint32_t uid;
};

void jit_add_process(struct symbolizers *all, const struct jit_process *who);
/* Says that a process has `size` bytes of a file, from the frame `first` on, at `start`. */
void jit_add_mapping(struct symbolizers *all, const struct jit_process *who,
                     const struct raw_frame *first, uint64_t start, uint64_t size);
/* Before a drain's frames are located: call it for each process that has samples, of any kind. */
void jit_expect_frames(struct symbolizers *all, uint32_t pid);
/* Then call this, which returns when their perf maps are up to date or late. */
void jit_update_maps(struct symbolizers *all);

/* Whether the process's native frames may get other locations than the same frames of another. */
bool jit_may_name_files(struct symbolizers *all, uint32_t pid);
/*
 * For a frame in a file that is not ELF: its location by its process's perf map, or NOT_FOUND. It
 * is the process's own even while it has no name, so that a later line can give it one.
 */
uint32_t jit_locate_in_foreign_file(struct symbolizers *all, const struct raw_frame *frame,
                                    const char *path);
/*
 * For a frame that has no symbol, at `offset` in an image: its location by a line of the perf map
 * that fits the image's functions, or NOT_FOUND.
 */
uint32_t jit_locate_in_image(struct symbolizers *all, const struct raw_frame *frame,
                             const struct image *image, uint64_t offset);

/* A runtime reuses addresses, so a named location is known by its name and not by its address. */
uint32_t jit_locate_by_name(struct profile *profile, const char *name);
/* For code that has no name. address is 0 if it is not known. */
uint32_t jit_locate_by_address(struct profile *profile, uint32_t binary, uint64_t address);
