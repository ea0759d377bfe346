/*
 * A fleet's export spends much of its time here. So the compiler makes a loop for each kind of
 * column, and values of one byte, which most are, are read in groups.
 */
#include "profile/capture/column.h"

#include <string.h>

#define GROUP 8
#define SPECIALIZED __attribute__((always_inline)) static inline

struct reader {
	struct cursor bytes;
	char *field;
	size_t row_size;
	uint64_t value;
	uint64_t largest, growth; /* the largest value in range, and how it grows with each row */
	bool is_out_of_range;
};

SPECIALIZED void store(struct reader *reader, uint64_t stored, bool is_delta, size_t size)
{
	uint64_t value = is_delta ? reader->value + (stored >> 1 ^ -(stored & 1)) : stored;

	memcpy(reader->field, &value, size); /* every supported machine is little-endian */
	reader->value = value;
	reader->is_out_of_range |= value > reader->largest;
	reader->largest += reader->growth;
	reader->field += reader->row_size;
}

static bool starts_with_short_group(struct cursor bytes)
{
	uint64_t group;

	if (bytes.left < GROUP)
		return false;
	memcpy(&group, bytes.at, GROUP);
	return !(group & 0x8080808080808080);
}

SPECIALIZED void read_values(struct reader *reader, size_t count, bool is_delta, size_t size)
{
	for (; count >= GROUP; count -= GROUP) {
		if (starts_with_short_group(reader->bytes)) {
			const uint8_t *group = cursor_bytes(&reader->bytes, GROUP);

#pragma GCC unroll 8
			for (int i = 0; i < GROUP; i++)
				store(reader, group[i], is_delta, size);
		} else {
			for (int i = 0; i < GROUP; i++)
				store(reader, cursor_uleb(&reader->bytes), is_delta, size);
		}
	}
	while (count--)
		store(reader, cursor_uleb(&reader->bytes), is_delta, size);
}

bool column_read(struct cursor *bytes, struct column column, uint64_t targets,
                 bool refers_to_itself, struct table rows)
{
	struct reader reader = {
		.bytes = *bytes,
		.field = (char *)rows.rows + column.offset,
		.row_size = rows.row_size,
		.largest = column.refers_to ? targets - 1 : UINT64_MAX >> (64 - 8 * column.size),
		.growth = refers_to_itself,
		.is_out_of_range = column.refers_to && !targets && rows.len,
	};

	if (column.size == 2)
		read_values(&reader, rows.len, column.is_delta, 2);
	else if (column.size == 4 && column.is_delta)
		read_values(&reader, rows.len, true, 4);
	else if (column.size == 4)
		read_values(&reader, rows.len, false, 4);
	else if (column.is_delta)
		read_values(&reader, rows.len, true, 8);
	else
		read_values(&reader, rows.len, false, 8);
	*bytes = reader.bytes;
	return !reader.is_out_of_range;
}
