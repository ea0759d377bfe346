/*
 * Remembers decoded x86 instructions by their bytes. Decoding is most of the cost of deriving
 * rules, every instruction is read at least twice, and assembly that macros made repeats itself.
 */
#pragma once

#include "isa/effects.h"

struct effects_cache;

/* Its size suits so many bytes of code, and is at most 2 MiB. Free it with free(). */
struct effects_cache *effects_cache_new(uint64_t code_size);
/* As effects_of. */
bool effects_cache_decode(struct effects_cache *cache, struct cursor bytes, uint64_t address,
                          struct effects *out);
