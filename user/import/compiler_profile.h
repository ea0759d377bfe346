/* Reads the profiles that compilers take, whichever tool wrote them. */
#pragma once

#include "base/cursor.h"
#include "fdo/line_profile.h"

#define MAX_PROFILE_DEPTH 1024
#define MAX_PROFILE_NAME 65536

/*
 * Tells the format by its first bytes. For a file of another kind, the error says what it is and
 * how to get a profile from it. "-" is standard input.
 */
struct error *compiler_profile_read(const char *path, struct line_profile **out);

/* LLVM's text sample profile, by line or by pseudo-probe. Repeated records are summed. */
struct error *llvm_profile_parse(struct cursor bytes, struct line_profile **out);
/* GCC's .afdo file, in version 2 or 3. */
struct error *gcc_profile_parse(struct cursor bytes, struct line_profile **out);

static inline void add_saturating(uint64_t *sum, uint64_t count)
{
	if (__builtin_add_overflow(*sum, count, sum))
		*sum = UINT64_MAX;
}
