#include "base/table.h"

#include <string.h>

/* Keys are short, and a call would cost more than the hash. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

/* About as many cache misses as a CPU can wait for at once. */
#define FETCHED_TOGETHER 32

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

/* The low bits of a hash choose a bucket. The same bits of a bucket hold a row's index + 1. */
static uint32_t low_bits(const struct table *table)
{
	return table->capacity * 2 - 1;
}

static uint32_t *bucket_at(const struct table *table, uint64_t hash)
{
	return &table->buckets[hash & low_bits(table)];
}

/* A bucket's other bits repeat those of its row's hash, so a search need not fetch other rows. */
static uint32_t tag_of(const struct table *table, uint64_t hash)
{
	return hash & ~low_bits(table);
}

/* NOT_FOUND for an empty bucket. */
static uint32_t index_in(const struct table *table, uint32_t bucket)
{
	return (bucket & low_bits(table)) - 1;
}

static uint64_t hash_of(const struct table *table, const void *key)
{
	return XXH3_64bits(key, table->key_size);
}

/* The bucket that holds this key, or the empty one where it belongs. */
static uint32_t *bucket_of(const struct table *table, const void *key, uint64_t hash)
{
	for (uint32_t tag = tag_of(table, hash);; hash++) {
		uint32_t *bucket = bucket_at(table, hash);

		if (!*bucket ||
		    (tag_of(table, *bucket) == tag &&
		     are_equal(row_at(table, index_in(table, *bucket)), key, table->key_size)))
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
	for (uint32_t i = 0; i < table->len; i++) {
		uint64_t hash = hash_of(table, row_at(table, i));

		*bucket_of(table, row_at(table, i), hash) = tag_of(table, hash) | (i + 1);
	}
}

static uint32_t intern(struct table *table, const void *row, uint64_t hash)
{
	if (table->len == table->capacity)
		grow(table);

	uint32_t *bucket = bucket_of(table, row, hash);

	if (!*bucket) {
		memcpy(row_at(table, table->len), row, table->row_size);
		*bucket = tag_of(table, hash) | ++table->len;
	}
	return index_in(table, *bucket);
}

uint32_t table_intern_row(struct table *table, const void *row)
{
	return intern(table, row, hash_of(table, row));
}

void table_intern_rows(struct table *table, const void *rows, size_t count, uint32_t *indexes)
{
	uint64_t hashes[FETCHED_TOGETHER];

	if (count && !table->capacity)
		grow(table);
	for (size_t first = 0; first < count; first += FETCHED_TOGETHER) {
		size_t size = count - first < FETCHED_TOGETHER ? count - first : FETCHED_TOGETHER;
		const char *group = (const char *)rows + first * table->row_size;

		for (size_t i = 0; i < size; i++) {
			hashes[i] = hash_of(table, group + i * table->row_size);
			__builtin_prefetch(bucket_at(table, hashes[i]));
		}
		for (size_t i = 0; i < size; i++) {
			uint32_t bucket = *bucket_at(table, hashes[i]);

			if (tag_of(table, bucket) != tag_of(table, hashes[i]))
				bucket = *bucket_at(table, hashes[i] + 1);
			__builtin_prefetch(row_at(table, bucket ? index_in(table, bucket) : 0));
		}
		for (size_t i = 0; i < size; i++)
			indexes[first + i] = intern(table, group + i * table->row_size, hashes[i]);
	}
}

uint32_t table_find_row(const struct table *table, const void *row)
{
	return table->len ? index_in(table, *bucket_of(table, row, hash_of(table, row)))
	                  : NOT_FOUND;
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
