/* The kernel's list of its symbols: /proc/kallsyms, or a copy that perf has made. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct kallsyms;

struct kernel_function {
	uint64_t address;
	const char *name;
	const char *module; /* in brackets; "" for the image */
};

/* A list that cannot be read, or whose addresses are hidden, is empty. path may be NULL. */
struct kallsyms *kallsyms_read(int root, const char *path);
/* Accepts NULL. Ends the life of every name. */
void kallsyms_free(struct kallsyms *list);

/* Of _text, _stext, _etext or _edata, which mark the image's parts. 0 for any other. */
uint64_t kallsyms_landmark(const struct kallsyms *list, const char *name);
/* The last function at or below the address, or NULL. */
const struct kernel_function *kallsyms_find(const struct kallsyms *list, uint64_t address);
