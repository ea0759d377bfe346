#include "base/proto.h"

#include "base/text.h"

enum wire_type {
	WIRE_VARINT,
	WIRE_64_BITS,
	WIRE_BYTES,
};

static void add_key(struct buffer *out, int field, enum wire_type type)
{
	buffer_add_uleb(out, (uint64_t)field << 3 | type);
}

void proto_uint(struct buffer *out, int field, uint64_t value)
{
	if (!value)
		return;
	add_key(out, field, WIRE_VARINT);
	buffer_add_uleb(out, value);
}

void proto_double(struct buffer *out, int field, double value)
{
	add_key(out, field, WIRE_64_BITS);
	buffer_add(out, &value, sizeof(value));
}

void proto_bytes(struct buffer *out, int field, const void *bytes, size_t size)
{
	add_key(out, field, WIRE_BYTES);
	buffer_add_uleb(out, size);
	buffer_add(out, bytes, size);
}

void proto_text(struct buffer *out, int field, const char *text)
{
	auto_buffer struct buffer escaped = { 0 };

	text_add_escaped(&escaped, text, "");
	proto_message(out, field, &escaped);
}

void proto_message(struct buffer *out, int field, struct buffer *message)
{
	proto_bytes(out, field, message->data, message->len);
	buffer_truncate(message, 0);
}
