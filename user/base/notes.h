/* What the lower layers have to tell the user short of an error. The command prints them. */
#pragma once

#include "base/vec.h"

struct notes {
	VEC(char *) lines;
};

/* A repeated note is kept once. With notes NULL, nothing is kept. */
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2);
/* Adds all of `from` to `notes`, and empties it. */
void notes_move(struct notes *notes, struct notes *from);
void notes_free(struct notes *notes);
