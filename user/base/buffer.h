/* Bytes that grow at the end. A zeroed buffer is empty; once written to, a NUL follows the data. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

struct buffer {
	char *data;
	size_t len, capacity;
};

void buffer_free(struct buffer *buffer);
#define auto_buffer __attribute__((cleanup(buffer_free)))

/* Room for size more bytes. Follow with buffer_truncate to take in what was written there. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_truncate(struct buffer *buffer, size_t len);
void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_putc(struct buffer *buffer, char byte);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_add_uleb(struct buffer *buffer, uint64_t value);
/* The low size bytes of value, little-endian. */
void buffer_add_uint(struct buffer *buffer, uint64_t value, size_t size);

static inline const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}
