/* What is known about runtimes and distributions, for advice.h. */
#pragma once

#include <stdbool.h>

struct runtime_remedy {
	const char *runtime;
	const char *files[4];  /* shell patterns for the base names of its programs and libraries */
	const char *for_names; /* how to have it write a perf map */
	const char *for_stacks; /* how to have its code keep frame pointers; or NULL */
	const char *images; /* a pattern for its precompiled files, which are not ELF; or NULL */
};

/* The runtime of which this is a program or a library, or NULL. */
const struct runtime_remedy *runtime_remedy_for(const char *path);
/* Whether this is a program or a library of CPython or of HotSpot. */
bool path_is_interpreter(const char *path);

/* Whether a distribution's package would put a file there. */
bool path_is_packaged(const char *path);

struct distribution {
	const char *libraries; /* a shell pattern for paths that only it has */
	const char *debug_package;
	bool has_debuginfod;
};

/* The family of distributions that has a library at this path; NULL if that does not tell. */
const struct distribution *distribution_of_library(const char *path);
