/* Finds the files behind a command's INPUTs, and learns what their names and first bytes say. */
#pragma once

#include "base/notes.h"
#include "profile/capture/capture.h"
#include "profile/capture/names.h"
#include "profile/query/filter.h"

struct input {
	char *path;
	uint64_t size;
	struct capture_extent extent; /* of a window, only is_capture */
	struct window_name window;
	struct profile *already_read; /* what cannot be read twice */
	unsigned reduction;           /* see claims_reduction; set when it has been put off */
	bool is_window;               /* named as the agent names them */
	bool was_found;               /* in a directory, and not named by the user */
	bool is_clutter;              /* hidden, or a file system's own; it need not be readable */
};

typedef VEC(struct input) input_list;

/* How many paths a message names, before it only counts the rest. */
#define MAX_NAMED 10

/*
 * Adds a file, or a directory's captures at any depth, and notes what it leaves out there. With
 * skip_damaged, a directory that cannot be read is left out too.
 */
struct error *input_list_add(input_list *list, char *path, bool skip_damaged, struct notes *notes);
/* Fills in the extents, and puts a sum before any of the windows that it may contain. */
void input_list_order(input_list *list);
/*
 * Removes the windows whose names put them outside the filter's times. The list must be in order.
 */
void input_list_keep_times(input_list *list, const struct filter *filter);
void input_list_free(input_list *list);
