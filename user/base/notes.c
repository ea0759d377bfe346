#include "base/notes.h"

#include <string.h>

void notes_add(struct notes *notes, const char *format, ...)
{
	va_list args;

	if (!notes)
		return;
	va_start(args, format);
	auto_free char *line = must_vasprintf(format, args);
	va_end(args);
	vec_each (known, &notes->lines)
		if (!strcmp(*known, line))
			return;
	vec_push(&notes->lines, take(line));
}

void notes_move(struct notes *notes, struct notes *from)
{
	vec_each (line, &from->lines)
		notes_add(notes, "%s", *line);
	notes_free(from);
}

void notes_free(struct notes *notes)
{
	vec_each (line, &notes->lines)
		free(*line);
	vec_free(&notes->lines);
}
