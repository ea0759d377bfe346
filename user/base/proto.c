#include "base/proto.h"

#include "base/text.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_64_BITS = 1,
	WIRE_BYTES = 2,
	WIRE_32_BITS = 5,
};

struct field_value {
	uint64_t number;
	struct cursor bytes;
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

void proto_fixed64(struct buffer *out, int field, uint64_t value)
{
	add_key(out, field, WIRE_64_BITS);
	buffer_add_uint(out, value, sizeof(value));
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

/* False if it cannot be read. */
static bool read_value(struct cursor *message, uint64_t type, struct field_value *out)
{
	switch (type) {
	case WIRE_VARINT:
		out->number = cursor_uleb(message);
		break;
	case WIRE_64_BITS:
	case WIRE_32_BITS:
		out->number = cursor_uint(message, type == WIRE_64_BITS ? 8 : 4);
		break;
	case WIRE_BYTES:
		out->number = cursor_uleb(message);
		out->bytes = cursor_slice(message, out->number < message->left ? out->number
		                                                               : message->left);
		break;
	default:
		return false;
	}
	return !message->overrun;
}

static struct field_value find_field(struct cursor message, int field, enum wire_type type)
{
	struct field_value found = { 0 };

	while (message.left) {
		uint64_t key = cursor_uleb(&message);
		struct field_value value = { 0 };

		if (!read_value(&message, key & 7, &value))
			break;
		if (key == ((uint64_t)field << 3 | type))
			found = value;
	}
	return found;
}

uint64_t proto_find_uint(struct cursor message, int field)
{
	return find_field(message, field, WIRE_VARINT).number;
}

struct cursor proto_find_bytes(struct cursor message, int field)
{
	return find_field(message, field, WIRE_BYTES).bytes;
}
