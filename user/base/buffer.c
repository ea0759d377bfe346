#include "base/buffer.h"

#include <string.h>

#define MAX_ULEB_SIZE 10
/* Most buffers are small and brief, and so need only one allocation. */
#define MIN_CAPACITY 128

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
	size_t needed = buffer->len + size + 1;

	if (!buffer->data || needed > buffer->capacity) {
		size_t usual = buffer->capacity ? buffer->capacity * 2 : MIN_CAPACITY;

		buffer->capacity = needed > usual ? needed : usual;
		buffer->data = must_reallocarray(buffer->data, buffer->capacity, 1);
	}
	return buffer->data + buffer->len;
}

void buffer_truncate(struct buffer *buffer, size_t len)
{
	buffer->len = len;
	if (buffer->data)
		buffer->data[len] = '\0';
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	memcpy(buffer_reserve(buffer, size), bytes, size);
	buffer_truncate(buffer, buffer->len + size);
}

void buffer_puts(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_putc(struct buffer *buffer, char byte)
{
	buffer_add(buffer, &byte, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = must_vasprintf(format, args);
	va_end(args);
	buffer_puts(buffer, text);
}

void buffer_add_uleb(struct buffer *buffer, uint64_t value)
{
	char *at = buffer_reserve(buffer, MAX_ULEB_SIZE);

	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	buffer_truncate(buffer, at - buffer->data);
}

void buffer_add_uint(struct buffer *buffer, uint64_t value, size_t size)
{
	for (; size; size--, value >>= 8)
		buffer_putc(buffer, (char)value);
}
