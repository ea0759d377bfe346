/* Tells whether a mapped file holds a language runtime whose frames the sampler can follow. */
#pragma once

#include "base/error.h"
#include "runtime_abi.h"

/* Launchers load it by its name. The path may be as /proc shows that of a deleted file. */
bool is_jvm_library(const char *path);
/* An error is the whole message for a runtime that cannot be followed. */
struct error *runtime_file_identify(int fd, const char *path, struct runtime_file *out);
