#include "fdo/positions.h"

static int compare_positions(const void *left, const void *right)
{
	const struct position *a = left, *b = right;

	if (a->function != b->function)
		return COMPARE(a->function, b->function);
	if (a->line.offset != b->line.offset)
		return COMPARE(a->line.offset, b->line.offset);
	if (a->line.discriminator != b->line.discriminator)
		return COMPARE(a->line.discriminator, b->line.discriminator);
	return COMPARE(a->callee, b->callee);
}

void positions_init(struct positions *positions)
{
	*positions = (struct positions){ 0 };
	table_init_set(&positions->set);
}

void positions_seal(struct positions *positions)
{
	vec_each (position, &positions->set)
		vec_push(&positions->sorted, *position);
	vec_sort(&positions->sorted, compare_positions);
}

void positions_free(struct positions *positions)
{
	table_free(&positions->set);
	vec_free(&positions->sorted);
}

bool positions_have(const struct positions *positions, struct position position)
{
	return table_find(&positions->set, position) != NOT_FOUND;
}

static size_t count_below(struct position_span positions, struct position limit)
{
	size_t low = 0;

	for (size_t high = positions.len; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_positions(&positions.at[middle], &limit) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct position_span between(struct position_span positions, struct position from,
                                    struct position to)
{
	size_t first = count_below(positions, from), end = count_below(positions, to);

	return (struct position_span){ .at = first < end ? positions.at + first : NULL,
		                       .len = end - first };
}

struct position_span positions_of(const struct positions *positions, uint32_t function)
{
	return between(
		(struct position_span){ .at = positions->sorted.at, .len = positions->sorted.len },
		(struct position){ .function = function },
		(struct position){ .function = function + 1 });
}

struct position_span positions_at(struct position_span positions, uint32_t offset)
{
	uint32_t function = positions.len ? positions.at->function : 0;

	return between(positions, (struct position){ .function = function, .line.offset = offset },
	               (struct position){ .function = function, .line.offset = offset + 1 });
}

struct position_span positions_take_line(struct position_span *positions)
{
	struct position_span line =
		positions->len ? positions_at(*positions, positions->at->line.offset) : *positions;

	if (line.len)
		*positions = (struct position_span){ .at = positions->at + line.len,
			                             .len = positions->len - line.len };
	return line;
}
