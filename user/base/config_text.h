/* What the files of settings share, whatever their keys: lines, comments and quotes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * Calls `visit` with each line that is not blank or a comment, trimmed, and adds the line's number
 * to an error. Takes a byte order mark and any line endings. Overwrites text.
 */
struct error *config_text_visit(struct buffer *text,
                                struct error *(*visit)(char *line, void *context), void *context);
/* Trims, and takes off quotes around the whole, and a comment outside quotes. In place. */
char *config_text_value(char *value);
