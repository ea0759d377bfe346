/* Reads a Java method's names and lines from a running JVM. */
#pragma once

#include "base/cursor.h"
#include "runtime/code.h"
#include "runtime/hotspot.h"

/* Of a class, a method or a file, in bytes. A longer one is cut. */
#define MAX_JAVA_NAME 1024
#define MAX_JAVA_LINE_TABLE 65536

/* `checks` gets those of java_event. Ask `memory` whether it has failed. */
struct method *hotspot_read_method(const struct hotspot *hotspot, struct process_memory *memory,
                                   uint64_t address, uint64_t checks[2]);

/* The next number of one of HotSpot's compressed streams. */
uint32_t hotspot_read_number(const struct hotspot *hotspot, struct cursor *stream);
