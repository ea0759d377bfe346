/* Distinct strings, each named by its index. String 0 is empty. Pointers to the text are stable. */
#pragma once

#include "base/table.h"

struct pooled_string {
	uint64_t hash;
	char *text;
};

struct strings {
	TABLE(struct pooled_string) rows;
	size_t text_bytes;
	char *block; /* see strings_append_unindexed */
};

void strings_init(struct strings *pool);
void strings_free(struct strings *pool);
/* NULL counts as the empty string. */
uint32_t strings_intern(struct strings *pool, const char *text);
/* Takes at most size bytes, and stops at a NUL. */
uint32_t strings_intern_bytes(struct strings *pool, const char *text, size_t size);
/*
 * Adds a run of NUL-terminated strings to a new pool, which may then only be read by index. Bytes
 * after the last NUL are ignored.
 */
void strings_append_unindexed(struct strings *pool, const char *run, size_t size);
/* NOT_FOUND if the pool lacks it. */
uint32_t strings_find(const struct strings *pool, const char *text);

static inline const char *strings_get(const struct strings *pool, uint32_t index)
{
	return pool->rows.at[index].text;
}
