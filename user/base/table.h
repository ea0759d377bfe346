/*
 * A table holds distinct rows in order of arrival, so that a row's index is a lasting name for it.
 * A row is identified by its first key_size bytes, which must hold no padding; the rest is payload.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NOT_FOUND UINT32_MAX

struct table {
	void *rows;
	uint32_t len, capacity;
	uint32_t *buckets; /* twice as many as capacity; 0 if empty */
	uint32_t row_size, key_size;
};

/* A table whose rows read as `.at[i]`. Adding a row moves them. */
#define TABLE(type)                                                                                \
	union {                                                                                    \
		struct table base;                                                                 \
		struct {                                                                           \
			type *at;                                                                  \
			uint32_t len;                                                              \
		};                                                                                 \
	}

/* The key is everything before the member first_payload. */
#define table_init(table, first_payload)                                                           \
	table_setup(&(table)->base, sizeof(*(table)->at),                                          \
	            offsetof(__typeof__(*(table)->at), first_payload))
/* The key is the whole row. */
#define table_init_set(table)                                                                      \
	table_setup(&(table)->base, sizeof(*(table)->at), sizeof(*(table)->at))
/* The index of the row with this key. If there is none, the given row is added. */
#define table_intern(table, ...)                                                                   \
	({                                                                                         \
		__typeof__(*(table)->at) row_ = __VA_ARGS__;                                       \
		table_intern_row(&(table)->base, &row_);                                           \
	})
/* As table_intern, but gives the row itself. */
#define table_row(table, ...)                                                                      \
	({                                                                                         \
		uint32_t index_ = table_intern(table, __VA_ARGS__);                                \
		&(table)->at[index_];                                                              \
	})
/* The index of the row with this key, or NOT_FOUND. */
#define table_find(table, ...)                                                                     \
	({                                                                                         \
		__typeof__(*(table)->at) row_ = __VA_ARGS__;                                       \
		table_find_row(&(table)->base, &row_);                                             \
	})
/* Leaves the table empty and ready for use. */
#define table_free(table) table_release(&(table)->base)

void table_setup(struct table *table, size_t row_size, size_t key_size);
void table_release(struct table *table);
uint32_t table_intern_row(struct table *table, const void *row);
/* The same for each of many rows in turn. In a large table it is faster, since it fetches ahead. */
void table_intern_rows(struct table *table, const void *rows, size_t count, uint32_t *indexes);
uint32_t table_find_row(const struct table *table, const void *row);
/*
 * Room for `count` zeroed rows at the end, for the caller to fill. They are not indexed or checked
 * for repeats, so from then on the table may only be read by row number, or appended to like this.
 */
void *table_append_unindexed(struct table *table, uint32_t count);
/* What the rows and their index occupy. */
size_t table_bytes(const struct table *table);
