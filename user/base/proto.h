/*
 * Writes and reads protocol buffer fields. A message is built in a buffer of its own, then added to
 * its parent.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* Left out if 0, as proto3 does. */
void proto_uint(struct buffer *out, int field, uint64_t value);
void proto_fixed64(struct buffer *out, int field, uint64_t value);
void proto_double(struct buffer *out, int field, double value);
void proto_bytes(struct buffer *out, int field, const void *bytes, size_t size);
/* Escaped as by text_add_escaped, since readers refuse what is not UTF-8. */
void proto_text(struct buffer *out, int field, const char *text);
/* Also for packed numbers. Empties message for its next use. */
void proto_message(struct buffer *out, int field, struct buffer *message);

/*
 * Each gives the last value of a field, or 0 or nothing if the message has none of that kind. They
 * read up to the first damage, and bytes that run past the end of the message are cut there.
 */
uint64_t proto_find_uint(struct cursor message, int field);
struct cursor proto_find_bytes(struct cursor message, int field);
