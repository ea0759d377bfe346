#include "base/string_pool.h"

#include <string.h>
#include <xxhash.h>

#include "base/vec.h"

void strings_init(struct strings *pool)
{
	table_init(&pool->rows, text);
	pool->text_bytes = 0;
	pool->block = NULL;
	strings_intern(pool, "");
}

void strings_free(struct strings *pool)
{
	/* The block holds all but the empty string. */
	for (uint32_t i = 0; i < (pool->block ? 1 : pool->rows.len); i++)
		free(pool->rows.at[i].text);
	free(take(pool->block));
	table_free(&pool->rows);
}

uint32_t strings_intern(struct strings *pool, const char *text)
{
	return text ? strings_intern_bytes(pool, text, strlen(text)) : 0;
}

uint32_t strings_intern_bytes(struct strings *pool, const char *text, size_t size)
{
	size = strnlen(text, size);
	/* Different strings with one hash take successive keys. */
	for (uint64_t hash = XXH3_64bits(text, size);; hash++) {
		uint32_t index = table_intern(&pool->rows, { .hash = hash });
		struct pooled_string *row = &pool->rows.at[index];

		if (!row->text) {
			row->text = memcpy(must_calloc(size + 1, 1), text, size);
			pool->text_bytes += size + 1;
		}
		if (!strncmp(row->text, text, size) && !row->text[size])
			return index;
	}
}

void strings_append_unindexed(struct strings *pool, const char *run, size_t size)
{
	uint32_t count = 0;

	if (!size)
		return;
	for (const char *at = run; (at = memchr(at, '\0', run + size - at)); at++)
		count++;

	struct pooled_string *row = table_append_unindexed(&pool->rows.base, count);
	char *text = pool->block = memcpy(must_reallocarray(NULL, size, 1), run, size);

	for (; count; count--, row++) {
		size_t length = strlen(text);

		*row = (struct pooled_string){ .hash = XXH3_64bits(text, length), .text = text };
		text += length + 1;
	}
	pool->text_bytes += size;
}

uint32_t strings_find(const struct strings *pool, const char *text)
{
	for (uint64_t hash = XXH3_64bits(text, strlen(text));; hash++) {
		uint32_t index = table_find(&pool->rows, { .hash = hash });

		if (index == NOT_FOUND || !strcmp(strings_get(pool, index), text))
			return index;
	}
}
