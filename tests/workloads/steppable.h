/* For a program that tests run one instruction at a time. */
#pragma once

#include <stdbool.h>

#ifdef __aarch64__
/*
 * A load-exclusive loop never ends when it is single-stepped. In a static build, this makes the C
 * library use atomic instructions from the start, and not only once its constructors have run.
 */
bool __aarch64_have_lse_atomics = true;
#endif
