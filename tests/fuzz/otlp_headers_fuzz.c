/* The file of --otlp-headers-file. Whatever it holds, each header is one harmless line. */
#include "fleet/sinks/otlp_headers.h"
#include "fleet/sinks/settings.h"
#include "fuzz.h"

static void check_line(const char *line)
{
	size_t name_size = strspn(line, NAME_LETTERS);

	REQUIRE(name_size && !strncmp(line + name_size, ": ", 2) && line[name_size + 2]);
	REQUIRE(strncasecmp(line, "Host:", name_size + 1) != 0);
	REQUIRE(strncasecmp(line, "Content-Length:", name_size + 1) != 0);
	for (; *line; line++)
		REQUIRE(*line >= ' ' && *line <= '~');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_buffer struct buffer text = { 0 };
	auto_buffer struct buffer headers = { 0 };
	size_t count = 0;

	buffer_add(&text, data, size);
	if (failed(otlp_headers_parse(&text, &headers)))
		return 0;
	REQUIRE(headers.len < MAX_SECRET && strlen(headers.data) == headers.len);
	for (char *rest = headers.data; rest && *rest; count++)
		check_line(strsep(&rest, "\n"));
	REQUIRE(count && count <= MAX_OTLP_HEADERS);
	return 0;
}
