/* The suffixes that compilers add to the names of clones and parts of functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * The length of a symbol without what GCC adds after it has read the profile: f.isra.0 becomes f,
 * while f._omp_fn.0 and the nested function f.0 stay as they are.
 */
size_t gcc_original_length(const char *symbol);
/* The same for LLVM: f.resume and f.llvm.123 become f, while f.__uniq.123 stays. */
size_t llvm_original_length(const char *symbol);
/* Whether it is one of the functions into which LLVM splits a coroutine. */
bool is_coroutine_part(const char *symbol);
