/* The sections inside a capture, before compression. For capture.c. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

void capture_body_encode(const struct profile *profile, struct buffer *out);
/* Reads a body of that format version into profile, which must be new. */
struct error *capture_body_decode(struct cursor body, uint32_t version, struct profile *profile);
