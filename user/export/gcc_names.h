/* The table of names in a profile for GCC, and the functions that it must list for GCC to find. */
#pragma once

#include "fdo/line_profile.h"

struct gcc_name {
	uint32_t file;
	bool is_local;
};

/*
 * Each row has a name and a file, and no two may have the same name. The first rows are the
 * profile's names. Functions that share one get further rows, which are written with a suffix
 * that GCC takes off again.
 */
struct gcc_names {
	VEC(struct gcc_name) plain;
	TABLE(struct function_key) suffixed;
};

/* Adds the functions to the profile that GCC would miss or mistake, and makes the table. */
void gcc_names_init(struct gcc_names *names, struct line_profile *profile);
void gcc_names_free(struct gcc_names *names);
#define auto_gcc_names __attribute__((cleanup(gcc_names_free)))

/* The file of a plain row, or 0. An external function gets none, and so may move to another. */
uint32_t gcc_names_file(const struct gcc_names *names, uint32_t name);
/* The row of a function or of a call's target. An inlined instance must have that of its name. */
uint32_t gcc_names_row(const struct gcc_names *names, struct function_key function);
