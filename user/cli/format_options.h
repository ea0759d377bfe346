/* The options that `record` and `export` share: which format to write, and about which program. */
#pragma once

#include "cli/options.h"
#include "export/export.h"

struct format_options {
	const char *format, *binary, *counts;
	struct export_options export;
};

extern const struct option_spec format_option_specs[];

void format_options_free(struct format_options *options);
/* Checks --debug-dir, and opens --binary if it was given. */
struct error *format_options_open_binary(const struct format_options *options,
                                         struct image **binary);
/* Sets *format and *binary, each to NULL if it was not asked for. output may be NULL. */
struct error *format_options_resolve(struct format_options *options, const char *output,
                                     const struct format **format, struct image **binary);
