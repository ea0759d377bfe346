/* Splits one file's data into records, and unpacks those of `perf record -z`. */
#pragma once

#include <zstd.h>

#include "import/perf/format.h"
#include "import/stream.h"

struct record_reader {
	struct stream *stream;
	uint64_t end;  /* the offset at which the records end, or UINT64_MAX if it is not known */
	bool is_cut;   /* the input ended early */
	bool is_ended; /* there are no more records */

	/* All compressed records of a file form one zstd stream, which may split a record. */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed; /* in the stream's window */
	bool may_have_more;   /* zstd filled its output, and may hold back some */
	struct buffer unpacked;
	size_t unpacked_used;
	uint64_t packed_total, unpacked_total;
};

/* Sets is_ended in place of giving a record. The record lasts until the next call. */
struct error *records_next(struct record_reader *reader, struct record *out);
/* Leaves the stream open. */
void records_close(struct record_reader *reader);
