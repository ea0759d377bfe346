/* A capture's body: the tables, as sections. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "profile/profile.h"

enum capture_use {
	FOR_ANY_USE,
	/*
	 * The tables get no indexes, which takes a fraction of the time. The profile can be added
	 * to another, and read by row number, but not searched or added to.
	 */
	FOR_SUMMING,
};

void capture_body_encode(const struct profile *profile, struct buffer *out);
/* profile must be new. */
struct error *capture_body_decode(struct cursor body, uint32_t version, enum capture_use use,
                                  struct profile *profile);

/* Whether a body that starts so has its head first. Those of earlier writers do not. */
bool capture_body_has_head(struct cursor start);
/* Only the head's tables, FOR_SUMMING. NULL if they take more bytes than these, or are damaged. */
struct profile *capture_body_decode_head(struct cursor start, uint32_t version);
