#include "runtime/python_code.h"

#include "base/cursor.h"

#define MAX_CHARACTER 0x10ffff
#define REPLACEMENT_CHARACTER 0xfffd

/* The kinds of entry in a table of 3.11 or later. Those below the first stay on their line. */
enum {
	ENTRY_ONE_LINE = 10, /* 11 and 12 are the same, 1 and 2 lines further on */
	ENTRY_NO_COLUMNS = 13,
	ENTRY_LONG = 14,
	ENTRY_NO_LINE = 15,
};

static void add_text(struct buffer *out, struct cursor *data, struct python_text text)
{
	struct cursor characters = cursor_slice(data, text.size);

	while (text.width && characters.left >= text.width) {
		uint64_t character = cursor_uint(&characters, text.width);

		/* That is how Python keeps a byte of a path that is not UTF-8. */
		if (character >= 0xdc80 && character <= 0xdcff)
			buffer_putc(out, (char)character);
		else
			name_add_character(out, character <= MAX_CHARACTER ? character
			                                                   : REPLACEMENT_CHARACTER);
	}
	if (text.is_long)
		buffer_puts(out, "...");
}

/* Six bits to a byte, lowest first. */
static uint32_t read_varint(struct cursor *table)
{
	uint32_t value = 0, byte = 0x40;

	for (int shift = 0; shift < 32 && byte & 0x40; shift += 6) {
		byte = cursor_uint(table, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value;
}

/* Moves *line on, and gives how many units of bytecode the entry covers. */
static uint32_t read_entry(struct cursor *table, uint32_t *line, bool *has_line)
{
	uint32_t first = cursor_uint(table, 1), kind = first >> 3 & 15;

	*has_line = kind != ENTRY_NO_LINE;
	if (kind == ENTRY_NO_COLUMNS || kind == ENTRY_LONG) {
		uint32_t step = read_varint(table);

		*line += step & 1 ? -(step >> 1) : step >> 1;
	} else if (kind >= ENTRY_ONE_LINE && kind < ENTRY_NO_COLUMNS) {
		*line += kind - ENTRY_ONE_LINE;
	}
	/* The rest is columns. Only the first byte of an entry has its top bit set. */
	while (table->left && !(*table->at & 0x80))
		cursor_bytes(table, 1);
	return (first & 7) + 1;
}

/* The same for 3.10, whose entry is a size in bytes and a step. */
static uint32_t read_pair(struct cursor *table, uint32_t *line, bool *has_line)
{
	uint32_t size = cursor_uint(table, 1);
	int8_t step = (int8_t)cursor_uint(table, 1);

	*has_line = step != INT8_MIN;
	*line += *has_line ? step : 0;
	return size / 2;
}

static void add_lines(struct method *method, struct cursor table, bool has_pairs)
{
	uint32_t position = 0, line = method->first_line;

	while (table.left) {
		bool has_line;
		uint32_t units = (has_pairs ? read_pair : read_entry)(&table, &line, &has_line);

		if (units && !table.overrun)
			method_add_line(method, position, has_line ? line : 0);
		position += table.overrun ? 0 : units;
	}
	/* For a table of which only the start was copied. */
	method_add_line(method, position, 0);
}

struct code *python_code_decode(const struct python_event *event, size_t size)
{
	struct cursor data =
		cursor_from(cursor_over(event, size), offsetof(struct python_event, data));
	auto_buffer struct buffer name = { 0 };
	auto_buffer struct buffer file = { 0 };

	if (data.overrun)
		return NULL;
	add_text(&name, &data, event->name);
	add_text(&file, &data, event->file);

	struct cursor table = cursor_slice(&data, event->line_table_size);

	if (data.overrun)
		return NULL;

	struct method *method = method_new(&name, &file);

	method->first_line = event->first_line;
	add_lines(method, table, event->minor_version == 10);
	return code_new(method);
}
