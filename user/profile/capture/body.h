/* The sections inside a capture, before compression. For capture.c. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

void capture_body_encode(const struct profile *profile, struct buffer *out);
/* profile must be new. */
struct error *capture_body_decode(struct cursor body, struct profile *profile);
