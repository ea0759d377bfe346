/*
 * The functions that clang gave pseudo-probes, inlined or not. It needs neither symbols nor DWARF.
 */
#pragma once

#include "symbolize/image.h"

/* The name lasts until the visitor returns. A function may be visited once for each unit. */
typedef void (*probed_function_visitor)(const char *name, uint64_t checksum, void *context);
struct error *probes_visit_functions(const struct image *image, probed_function_visitor visit,
                                     void *context, bool *has_probes);
