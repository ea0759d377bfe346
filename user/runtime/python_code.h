/* Decodes what the sampler has copied of a CPython code object. */
#pragma once

#include "runtime/code.h"
#include "runtime_abi.h"

/* `size` is that of the event as it was sent. NULL if its parts do not fit in that. */
struct code *python_code_decode(const struct python_event *event, size_t size);
