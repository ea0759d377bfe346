#pragma once

/* A C++ or Rust linkage name as its source spells it, without parameters; else, or past
 * the limits on length and time, a copy. Free it. */
char *demangle(const char *name);
