/* Tells whether a mapped file holds a language runtime whose frames the sampler can follow. */
#pragma once

#include "base/error.h"
#include "runtime_abi.h"

enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_JVM, /* each process that runs it is still to be examined */
};

struct runtime_file {
	enum runtime_kind kind;
	struct python_layout python;
};

/* Launchers load it by its name. The path may be as /proc shows that of a deleted file. */
bool is_jvm_library(const char *path);
/* An error is the whole message for a runtime that cannot be followed. */
struct error *runtime_file_identify(int fd, const char *path, struct runtime_file *out);
