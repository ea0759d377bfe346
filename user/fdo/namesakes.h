/* Finds the different functions of one build that a profile has to list under one name. */
#pragma once

#include "base/notes.h"
#include "base/table.h"
#include "fdo/compiler_frames.h"

/* How a profile lists a function: indexes of its name and of its file. */
struct function_key {
	uint32_t name, file;
};

struct namesake_group {
	struct function_key key;
	struct compiler_function first;
	uint64_t total;
	bool are_several, are_in_several_files;
};

struct namesakes {
	TABLE(struct namesake_group) groups;
};

void namesakes_init(struct namesakes *namesakes);
void namesakes_free(struct namesakes *namesakes);

/* Adds to the total of a function. Its text must outlive the namesakes. */
void namesakes_add(struct namesakes *namesakes, struct function_key key,
                   const struct compiler_function *function, uint64_t count);
/* Notes those in several files, if they have a noteworthy share of all counts. */
void namesakes_report(const struct namesakes *namesakes, bool is_for_gcc, struct notes *notes);
