/*
 * Writes the head's sections, then the strings, then the rest. The head's strings are numbered
 * first, so that a reader can get the head from the first bytes alone.
 */
#include <string.h>

#include "profile/capture/body.h"
#include "profile/capture/sections.h"

static size_t count_columns(const struct section *section)
{
	size_t count = 0;

	while (section->columns[count].size)
		count++;
	return count;
}

static void add_section(struct buffer *out, enum tag tag, const struct buffer *payload)
{
	buffer_add_uleb(out, tag);
	buffer_add_uleb(out, payload->len);
	buffer_add(out, payload->data, payload->len);
}

static uint64_t value_at(const struct table *table, size_t row, const struct column *column)
{
	uint64_t value = 0;

	memcpy(&value, (char *)table->rows + row * table->row_size + column->offset, column->size);
	return value;
}

/* The strings as the file has them. */
struct file_strings {
	const struct profile *profile;
	uint32_t *numbers; /* by index in the profile; 0 until it has one */
	uint32_t count;
	struct buffer text;
};

static uint32_t number_string(struct file_strings *strings, uint32_t index)
{
	/* Only the fuzzer writes such a capture, for the reader to refuse. */
	if (index >= strings->profile->strings.rows.len)
		return index;
	if (index && !strings->numbers[index]) {
		const char *text = profile_text(strings->profile, index);

		strings->numbers[index] = ++strings->count;
		buffer_add(&strings->text, text, strlen(text) + 1);
	}
	return strings->numbers[index];
}

static void encode_table(const struct table *table, const struct section *section,
                         struct file_strings *strings, struct buffer *out)
{
	buffer_add_uleb(out, table->len - section->first_row);
	buffer_add_uleb(out, count_columns(section));
	for (const struct column *column = section->columns; column->size; column++) {
		uint64_t previous = 0;

		for (size_t i = section->first_row; i < table->len; i++) {
			uint64_t value = value_at(table, i, column);

			if (column->refers_to == TAG_STRINGS)
				value = number_string(strings, value);

			uint64_t delta = value - previous;

			buffer_add_uleb(out,
			                column->is_delta ? delta << 1 ^ -(delta >> 63) : value);
			previous = value;
		}
	}
}

/* Points the table at a copy of just the rows that the section holds. Free the result. */
static void *choose_rows(struct table *table, const struct section *section)
{
	char *chosen = must_calloc(table->len, table->row_size);
	uint32_t count = 0;

	for (size_t i = 0; i < table->len; i++) {
		const char *row = (const char *)table->rows + i * table->row_size;

		if (section->holds(row))
			memcpy(chosen + (size_t)count++ * table->row_size, row, table->row_size);
	}
	*table = (struct table){ .rows = chosen, .len = count, .row_size = table->row_size };
	return chosen;
}

static void encode_sections(bool of_head, struct file_strings *strings, struct buffer *out)
{
	auto_buffer struct buffer payload = { 0 };

	each_section (section) {
		if (section_is_in_head(section) != of_head)
			continue;

		struct table table = section_rows(section, strings->profile);
		auto_free void *chosen = section->holds ? choose_rows(&table, section) : NULL;

		if (section->tag % 2 && table.len == section->first_row)
			continue;
		buffer_truncate(&payload, 0);
		encode_table(&table, section, strings, &payload);
		add_section(out, section->tag, &payload);
	}
}

void capture_body_encode(const struct profile *profile, struct buffer *out)
{
	auto_free uint32_t *numbers = must_calloc(profile->strings.rows.len, sizeof(*numbers));
	struct file_strings strings = { .profile = profile, .numbers = numbers };

	encode_sections(true, &strings, out);
	for (uint32_t i = 1; i < profile->strings.rows.len; i++)
		number_string(&strings, i);
	add_section(out, TAG_STRINGS, &strings.text);
	encode_sections(false, &strings, out);
	buffer_free(&strings.text);
}
