/* A line on the terminal that shows how a recording is going. Elsewhere it shows nothing. */
#pragma once

#include <stdbool.h>

struct status_line {
	bool keeps_right; /* a command writes to the same terminal, so stay out of its way */
	int shown;        /* columns now occupied */
};

void status_line_show(struct status_line *line, const char *text);
void status_line_clear(struct status_line *line);
bool status_line_is_wanted(void);
/* Whether fd is a terminal, and not a dumb one. */
bool terminal_takes_escapes(int fd);
