/* Runs a helper program for what it prints. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * Appends its standard output to out. It has no input, and its standard error is discarded. It is
 * an error unless it exits with 0. If it passes either limit, it is killed with its process group.
 * No message has more of argv than the program's name.
 */
struct error *program_output(char *const *argv, uint64_t time_limit_ns, size_t size_limit,
                             struct buffer *out);
