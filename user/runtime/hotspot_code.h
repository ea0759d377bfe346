/* Reads from a running JVM the code that the sampler has announced. */
#pragma once

#include "runtime/code.h"
#include "runtime/hotspot.h"

/* For one compiled method. Beyond these it is named, but has no lines and no inlined methods. */
#define MAX_NMETHOD_PART (4 << 20)
#define MAX_NMETHOD_METHODS 2048
#define MAX_NMETHOD_SCOPES 65536
#define MAX_JAVA_INLINING 128
/* So much is read for one piece of code, at most. */
#define MAX_JAVA_CODE_BYTES (32 << 20)

/* NULL if the code cannot be read, or is no longer that which was announced. */
struct code *hotspot_read_code(const struct hotspot *hotspot, struct process_memory *memory,
                               const struct java_event *event);
