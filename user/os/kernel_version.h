/* Which kernel this is, for the few things that cannot be tried safely. */
#pragma once

#include <stdbool.h>
#include <sys/utsname.h>

#define KERNEL(major, minor, patch) ((major) * 1000000UL + (minor) * 1000UL + (patch))

unsigned long kernel_version_of(const struct utsname *system);
/* Whether reading user memory from a sampling interrupt can deadlock that kernel. */
bool kernel_may_freeze(unsigned long version);
#define KERNEL_FREEZE_REMEDY "Linux 6.1.36, 6.3.10 and 6.4 have the fix"
