/* The vDSO: a small library that the kernel maps into every process, and that has no file. */
#pragma once

#include "base/error.h"

/* Makes a memory file that holds a copy of it. */
struct error *open_vdso(int *fd);
