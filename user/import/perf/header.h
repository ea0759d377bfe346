/*
 * What a recording says about itself: its events, its host, and the build IDs of its files. A file
 * has these around its records. In pipe mode they are records too.
 */
#pragma once

#include "base/string_pool.h"
#include "import/perf/events.h"
#include "import/stream.h"

struct listed_build {
	uint32_t path; /* for the kernel KERNEL_PATH, and for a module its name in brackets */
	uint32_t id;
	bool is_ambiguous; /* the path is listed with other IDs too */
};

#define KERNEL_PATH "[kernel]"

struct perf_header {
	bool is_pipe;
	bool is_unfinished;  /* perf did not live to complete the header */
	bool lacks_features; /* the file ends before them */
	uint64_t features;   /* a bit for each of the first 64 */
	uint64_t data_end;   /* an offset, or UINT64_MAX if it is not known */

	struct events events;
	struct strings strings; /* the numbers below, and those in a struct dso, are of these */
	uint32_t host, release, arch;
	TABLE(struct listed_build) builds;
	/* One moment on both clocks, if the recording has that. */
	uint64_t wall_ns, perf_ns;
};

void header_init(struct perf_header *header);
void header_free(struct perf_header *header);

/* Whether an input that begins so is a perf.data, even one that we cannot read. */
bool header_has_magic(struct cursor bytes);
/* Reads what stands before the records, and moves to the first. */
struct error *header_read_front(struct perf_header *header, struct stream *input);
/* Reads what stands after them. */
struct error *header_read_features(struct perf_header *header, struct stream *input);
/* Takes in one of perf's own records. Fails on those of a kind of recording that we cannot read. */
struct error *header_add_record(struct perf_header *header, struct record record);

static inline const char *header_text(const struct perf_header *header, uint32_t string)
{
	return strings_get(&header->strings, string);
}

/* A string of the header, from bytes that need not end in a NUL. */
uint32_t header_string(struct perf_header *header, struct cursor bytes);
/* The same for a build ID, in hexadecimal. 0 if all its bytes are. */
uint32_t header_build_id(struct perf_header *header, struct cursor bytes);
/* The same for the path of kernel code, which becomes KERNEL_PATH or "[module]". */
uint32_t header_kernel_path(struct perf_header *header, const char *path);
