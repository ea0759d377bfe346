/* Where a recording goes, and what is done to keep it if that fails. */
#pragma once

#include "cli/format_options.h"
#include "collect/collector.h"

struct record_output {
	const char *path;
	const struct format *format; /* NULL for a capture */
	const struct export_options *options;
	char *checkpoint_path; /* NULL for a stream */
	bool has_checkpoint;
};

/* Fails now if the output could not be written later. path may be NULL for the default. */
struct error *record_output_open(struct record_output *output, const char *path,
                                 struct format_options *options);
void record_output_close(struct record_output *output);
#define auto_record_output __attribute__((cleanup(record_output_close)))

/* Saves the profile so far as a capture, if there is a place for one. */
struct error *record_output_checkpoint(struct record_output *output, const struct profile *profile);
/* Says what became of the samples, and writes them. On failure, saves a capture somewhere. */
struct error *record_output_write(const struct record_output *output, struct profile *profile,
                                  struct collector *collector);
