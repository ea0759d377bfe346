/*
 * Files that appear whole or not at all. "-" is standard output; pipes and devices are written in
 * place. A symbolic link is replaced, never followed. Under sudo the file goes to the real user.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum output_access {
	OUTPUT_PRIVATE, /* mode 0600 */
	OUTPUT_SHARED,  /* mode 0666 less the umask */
};

/* Whether path can be written only once, front to back. */
bool output_is_stream(const char *path);
/* The descriptor of ours that path names, or -1. */
int output_descriptor(const char *path);
bool output_is_stdout(const char *path);
/* Whether writing path would take the place of the file `input`. */
bool output_would_replace(const char *path, const char *input);
/* Finds out now whether output_write could succeed, and leaves nothing behind. */
struct error *output_check(const char *path);
struct error *output_write(const char *path, const struct buffer *content,
                           enum output_access access);
