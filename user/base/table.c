#include "base/table.h"

#include <string.h>

/* Keys are short, and a call would cost more than the hash. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

void table_setup(struct table *table, size_t row_size, size_t key_size)
{
	*table = (struct table){ .row_size = row_size, .key_size = key_size };
}

void table_release(struct table *table)
{
	free(table->rows);
	free(table->buckets);
	table_setup(table, table->row_size, table->key_size);
}

static char *row_at(const struct table *table, uint32_t index)
{
	return (char *)table->rows + (size_t)index * table->row_size;
}

/* memcmp reads whole vectors, and so has to wait for the stores that have just made the key. */
static bool are_equal(const char *a, const char *b, size_t size)
{
	size_t at = 0;

	for (; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t))
		if (memcmp(a + at, b + at, sizeof(uint32_t)) != 0)
			return false;
	return at == size || !memcmp(a + at, b + at, size - at);
}

/* The bucket that holds this key, or the empty one where it belongs. */
static uint32_t *bucket_of(const struct table *table, const void *key)
{
	size_t mask = (size_t)table->capacity * 2 - 1;

	for (size_t i = XXH3_64bits(key, table->key_size);; i++) {
		uint32_t *bucket = &table->buckets[i & mask];

		if (!*bucket || are_equal(row_at(table, *bucket - 1), key, table->key_size))
			return bucket;
	}
}

static void grow(struct table *table)
{
	if (table->capacity > UINT32_MAX / 2)
		abort();
	table->capacity = table->capacity ? table->capacity * 2 : 16;
	table->rows = must_reallocarray(table->rows, table->capacity, table->row_size);
	free(table->buckets);
	table->buckets = must_calloc((size_t)table->capacity * 2, sizeof(*table->buckets));
	for (uint32_t i = 0; i < table->len; i++)
		*bucket_of(table, row_at(table, i)) = i + 1;
}

uint32_t table_intern_row(struct table *table, const void *row)
{
	if (table->len == table->capacity)
		grow(table);

	uint32_t *bucket = bucket_of(table, row);

	if (!*bucket) {
		memcpy(row_at(table, table->len), row, table->row_size);
		*bucket = ++table->len;
	}
	return *bucket - 1;
}

uint32_t table_find_row(const struct table *table, const void *row)
{
	return table->len ? *bucket_of(table, row) - 1 : NOT_FOUND;
}

void *table_append_unindexed(struct table *table, uint32_t count)
{
	free(take(table->buckets));
	table->capacity = table->len + count;
	table->rows = must_reallocarray(table->rows, (size_t)table->capacity + 1, table->row_size);
	table->len += count;
	return memset(row_at(table, table->len - count), 0, (size_t)count * table->row_size);
}

size_t table_bytes(const struct table *table)
{
	return (size_t)table->len * table->row_size +
	       (size_t)table->capacity * 2 * sizeof(*table->buckets);
}
