/* The table of output formats, which is the only way to reach one. */
#pragma once

#include "export/export.h"

/* In the order of --help. Ends with NULL. */
extern const struct format *const formats[];

/* Ignores case. The error lists the names. */
struct error *format_find(const char *name, const struct format **out);
bool format_takes(const struct format *format, enum format_option option);
/* Appends the names of the formats that take an option, as "a, b or c". */
void formats_list_takers(enum format_option option, struct buffer *out);
