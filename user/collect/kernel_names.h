/*
 * Locations for kernel addresses. An offset is made of the function's name and the place in it, so
 * it is the same on every boot, and tells nothing of where the kernel was loaded.
 */
#pragma once

#include "collect/programs.h"
#include "profile/profile.h"

struct kernel_names;

struct kernel_names *kernel_names_new(struct tallyprof_bpf *bpf, struct profile *profile);
void kernel_names_free(struct kernel_names *names);
uint32_t kernel_names_locate(struct kernel_names *names, uint64_t address);
/* Call after each drain, since modules and BPF programs come and go. */
void kernel_names_forget(struct kernel_names *names);
