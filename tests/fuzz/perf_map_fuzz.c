/* A perf map, read in two parts as it grows, must name each address as it does when read whole. */
#include "fuzz.h"
#include "symbolize/perf_map.h"

#define MAX_LINES_TRIED 64

static void compare_at(struct perf_map *whole, struct perf_map *grown, uint64_t address)
{
	const char *expected = perf_map_lookup(whole, address);
	const char *found = perf_map_lookup(grown, address);

	REQUIRE(expected ? *expected && found && !strcmp(found, expected) : !found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(perf_map) whole = perf_map_new();
	AUTO(perf_map) grown = perf_map_new();
	size_t used = perf_map_add(grown, cursor_over(data, size / 2));

	read_through(perf_map_lookup(grown, 0));
	used += perf_map_add(grown, cursor_over(data + used, size - used));
	REQUIRE(perf_map_add(whole, cursor_over(data, size)) == used);

	auto_free char *text = must_asprintf("%.*s", (int)size, (const char *)data);
	char *rest = text;

	for (int i = 0; rest && i < MAX_LINES_TRIED; i++) {
		char *line = strsep(&rest, "\n");
		uint64_t start = strtoull(line, &line, 16), end = start + strtoull(line, NULL, 16);

		compare_at(whole, grown, start);
		compare_at(whole, grown, end - 1);
		compare_at(whole, grown, end);
	}
	return 0;
}
