#include "symbolize/perf_map.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/vec.h"

#define CHUNK_SIZE MIB
#define MAX_NAME_LENGTH 1024
/* Beyond either limit, the entries read so far are dropped. */
#define MAX_ENTRIES (4U << 20)
#define MAX_NAMES_SIZE (256 * MIB)
/* An address is left unnamed if finding its entry means checking more than this many. */
#define MAX_CANDIDATES 65536

struct entry {
	uint64_t start, end;
	uint64_t reach; /* the highest end of this entry and all before it */
	size_t name;    /* offset in names, so also the order of arrival */
};

struct perf_map {
	VEC(struct entry) entries;
	struct buffer names;
	bool is_sorted;
};

struct perf_map *perf_map_new(void)
{
	return must_calloc(1, sizeof(struct perf_map));
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	vec_free(&map->entries);
	buffer_free(&map->names);
	free(map);
}

static size_t skip_blanks(struct cursor *line)
{
	size_t count = 0;

	while (count < line->left && isblank(line->at[count]))
		count++;
	cursor_bytes(line, count);
	return count;
}

/* A number, with or without 0x, and the blanks after it. */
static bool read_hex(struct cursor *line, uint64_t *value)
{
	size_t digits = 0;

	if (line->left > 2 && line->at[0] == '0' && tolower(line->at[1]) == 'x')
		cursor_bytes(line, 2);
	for (*value = 0; line->left && isxdigit(*line->at) && !(*value >> 60); digits++) {
		int digit = tolower((int)cursor_uint(line, 1));

		*value = *value << 4 | (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}
	return digits && skip_blanks(line);
}

static void add_line(struct perf_map *map, struct cursor line)
{
	uint64_t start, size;

	while (line.left && isspace(line.at[line.left - 1]))
		line.left--;
	skip_blanks(&line);
	if (!read_hex(&line, &start) || !read_hex(&line, &size) || start + size <= start ||
	    !line.left || !*line.at)
		return;
	if (map->entries.len == MAX_ENTRIES || map->names.len > MAX_NAMES_SIZE)
		map->entries.len = map->names.len = 0;
	vec_push(&map->entries,
	         { .start = start, .end = start + size, .reach = 0, .name = map->names.len });
	buffer_add(&map->names, line.at, line.left < MAX_NAME_LENGTH ? line.left : MAX_NAME_LENGTH);
	buffer_putc(&map->names, '\0');
	map->is_sorted = false;
}

size_t perf_map_add(struct perf_map *map, struct cursor text)
{
	size_t total = text.left;

	for (const uint8_t *end; text.left && (end = memchr(text.at, '\n', text.left));)
		add_line(map, cursor_slice(&text, end + 1 - text.at));
	return total - text.left;
}

uint64_t perf_map_read(struct perf_map *map, int fd, uint64_t offset)
{
	auto_free char *chunk = must_reallocarray(NULL, CHUNK_SIZE, 1);
	ssize_t got = CHUNK_SIZE;

	while (got == CHUNK_SIZE && offset <= MAX_PERF_MAP_SIZE &&
	       (got = pread(fd, chunk, CHUNK_SIZE, (off_t)offset)) > 0) {
		size_t used = perf_map_add(map, cursor_over(chunk, got));

		if (!used) /* an unfinished line, or an absurd one */
			break;
		offset += used;
	}
	return offset;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->name, b->name);
}

static void sort_entries(struct perf_map *map)
{
	struct entry *all = map->entries.at;
	size_t kept = 0;

	vec_sort(&map->entries, compare_entries);
	vec_each (entry, &map->entries) {
		while (kept && all[kept - 1].start == entry->start &&
		       all[kept - 1].end <= entry->end)
			kept--;
		entry->reach =
			kept && all[kept - 1].reach > entry->end ? all[kept - 1].reach : entry->end;
		all[kept++] = *entry;
	}
	map->entries.len = kept;
	map->is_sorted = true;
}

const char *perf_map_lookup(struct perf_map *map, uint64_t address)
{
	const struct entry *best = NULL;

	if (!map->is_sorted)
		sort_entries(map);

	const struct entry *entry = vec_floor(&map->entries, address);

	for (size_t tried = 0; entry && entry->reach > address; tried++) {
		if (tried == MAX_CANDIDATES)
			return NULL;
		if (entry->end > address && (!best || entry->name > best->name))
			best = entry;
		entry = entry > map->entries.at ? entry - 1 : NULL;
	}
	return best ? map->names.data + best->name : NULL;
}
