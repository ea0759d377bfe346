/* Everything that tallyprof says on standard error. Text from profiled programs is escaped here. */
#pragma once

#include "base/buffer.h"
#include "base/notes.h"

/* Prints "tallyprof: ..." as one line. */
void say(const char *format, ...) PRINTF_LIKE(1);
/* Prints the notes and empties the list. */
void say_notes(struct notes *notes);
/* Prints a scope's notes as it ends, and so before any error that it returns. */
#define auto_notes __attribute__((cleanup(say_notes)))
/* Appends the line that `say` would print. */
void message_append(struct buffer *out, const char *message);
