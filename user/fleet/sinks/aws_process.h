/* credential_process: a program that prints AWS keys as JSON. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "fleet/sinks/aws_keys.h"

/*
 * Runs the command if its last keys near their end. Not for threads. No message has its arguments
 * or its output.
 */
struct error *aws_process_get(const char *command, struct credentials *out);

/*
 * Splits a command in place, with a shell's quotes and backslashes, and expands nothing. The words
 * end with NULL.
 */
struct error *aws_process_split(char *command, text_list *words);
struct error *aws_process_parse(const struct buffer *output, struct aws_keys *out);
