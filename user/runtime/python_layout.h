/* Recognizes a file that holds CPython, and works out where that build keeps its frames. */
#pragma once

#include "elf/elf_file.h"
#include "runtime_abi.h"

#define PYTHON_VERSIONS "3.10 to 3.14"

/* Cheap. It may be either the executable or libpython, under any name. */
bool python_is_in_file(struct elf_file *file);
/* For such a file. The error says which version it is, and why that is not read. */
struct error *python_layout_read(struct elf_file *file, struct python_layout *out);
