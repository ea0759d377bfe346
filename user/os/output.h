/*
 * Files that appear whole or not at all. "-" is standard output; pipes and devices are written in
 * place. A symbolic link is replaced, never followed, and the directories on the way
 * are opened as shared_paths.h says. Under sudo the file goes to the real user.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * The prefix of an output's temporary name. Such a file stays behind if we are killed just before
 * the rename.
 */
#define DRAFT_PREFIX ".tallyprof-"

enum output_access {
	OUTPUT_PRIVATE, /* mode 0600 */
	OUTPUT_SHARED,  /* mode 0666 less the umask */
};

/* Whether path can be written only once, front to back. */
bool output_is_stream(const char *path);
/* The descriptor of ours that path names, or -1. */
int output_descriptor(const char *path);
bool output_is_stdout(const char *path);
/* A usage error if writing path would take the place of the file `input`. Either may be NULL. */
struct error *output_check_spares(const char *path, const char *input);
/* A usage error if path, which may be NULL, would put `what` on a terminal. */
struct error *output_check_no_terminal(const char *path, const char *what);
/* Finds out now whether output_write could succeed, and leaves nothing behind. */
struct error *output_check(const char *path, const char *option);
struct error *output_write(const char *path, const struct buffer *content,
                           enum output_access access);
