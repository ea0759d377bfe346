/* Libraries that only some commands need are loaded then, so that the others start without them. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* For a list macro that applies its argument to each function's name. */
#define LIBRARY_MEMBER(name) __typeof__(name) *name;
#define LIBRARY_NAME(name) #name,

/* functions is a struct of LIBRARY_MEMBERs, in the order of names, which ends with NULL. */
struct error *library_open(const char *file, const char *package, const char *const *names,
                           void *functions);
