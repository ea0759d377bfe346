/* The file of --otlp-headers-file. Its values are secrets, so no message repeats any of it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define MAX_OTLP_HEADERS 24
#define OTLP_VERSION_HEADER "OTLP-Profiles-Development-Version"

/*
 * Takes lines of `Name: value`, and lines of `name=value,name=value` with %XX escapes, as in
 * OTEL_EXPORTER_OTLP_HEADERS. Fills `out`, which must be empty, with a line "Name: value\n" for
 * each header. Overwrites text.
 */
struct error *otlp_headers_parse(struct buffer *text, struct buffer *out);
/* Overwrites with * each word of those headers' values that a server's message repeats. */
void otlp_headers_hide(const char *headers, struct buffer *message);
