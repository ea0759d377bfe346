/* The .tally file: a profile's tables, compressed and checksummed. See docs/capture-format.md. */
#pragma once

#include "base/cursor.h"
#include "profile/capture/body.h"

/* The version that is written. Every earlier one is read too. */
#define CAPTURE_VERSION 2

void capture_encode(const struct profile *profile, struct buffer *out);
/* Checks every index, so the rest of the program may trust the result. It may be gzip-ed. */
struct error *capture_decode(const void *bytes, size_t size, struct profile **out);

struct error *capture_write(const struct profile *profile, const char *path);
struct error *capture_read(const char *path, struct profile **out);
/* See FOR_SUMMING. */
struct error *capture_read_for_summing(const char *path, struct profile **out);

struct capture_extent {
	uint64_t windows, samples;
	bool is_capture;
};

/*
 * From the first bytes of a regular file, so without its checksum. If head is not NULL, it is set
 * to a profile with just the head's tables, where those come first and can be read.
 */
struct capture_extent capture_peek(const char *path, struct profile **head);

/* Whether these first bytes of a file are those of a capture that gzip has compressed. */
bool capture_is_gzipped(struct cursor start);
