/*
 * Locations for kernel addresses, from /proc/kallsyms. An offset counts from the start of the
 * kernel, module or BPF program, so it is the same on every boot.
 */
#pragma once

#include "base/notes.h"
#include "profile/profile.h"

struct kernel_names;

/* Reads nothing until the first look-up. */
struct kernel_names *kernel_names_new(struct profile *profile, struct notes *notes);
void kernel_names_free(struct kernel_names *names);
uint32_t kernel_names_locate(struct kernel_names *names, uint64_t address);
/* Call once the profile has been emptied. */
void kernel_names_renew(struct kernel_names *names);
/* Whether kallsyms shows us addresses. */
bool kernel_names_are_visible(void);
