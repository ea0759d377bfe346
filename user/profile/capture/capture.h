/* The .tally file: a profile's tables, compressed and checksummed. See docs/capture-format.md. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* The version that is written. Every earlier one is read too. */
#define CAPTURE_VERSION 2

void capture_encode(const struct profile *profile, struct buffer *out);
/* Checks every index, so the rest of the program may trust the result. */
struct error *capture_decode(const void *bytes, size_t size, struct profile **out);

struct error *capture_write(const struct profile *profile, const char *path);
/* "-" is standard input. */
struct error *capture_read_bytes(const char *path, struct buffer *bytes);
struct error *capture_read(const char *path, struct profile **out);

struct capture_extent {
	uint64_t windows, samples;
};

/* From the first bytes of a regular file, unchecked. */
struct capture_extent capture_peek(const char *path);
