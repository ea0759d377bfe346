#pragma once

/* A C++ or Rust linkage name as its source spells it, without parameters; else a copy. Free it. */
char *demangle(const char *name);
