#include "import/perf/records.h"

#include <inttypes.h>

#include "base/units.h"

#define UNPACK_SIZE (128 * KIB)
/* Copied stacks are mostly unused bytes, so real recordings can shrink several hundred times. */
#define MAX_COMPRESSION_RATIO 4096
#define FREE_UNPACKED_SIZE (4 * MIB)

/* The size of the record at the front; that of a header if even that is incomplete. */
static size_t size_of_next(struct cursor bytes)
{
	return bytes.left < sizeof(struct perf_event_header)
	               ? sizeof(struct perf_event_header)
	               : cursor_uint_at(bytes, offsetof(struct perf_event_header, size), 2);
}

static struct error *split_record(const struct record_reader *reader, struct cursor bytes,
                                  struct record *out)
{
	struct perf_event_header header;

	memcpy(&header, bytes.at, sizeof(header));
	if (header.size < sizeof(header))
		return error_new("the record near byte %" PRIu64 " is damaged",
		                 stream_offset(reader->stream));
	*out = (struct record){ .type = header.type,
		                .misc = header.misc,
		                .body = cursor_over(bytes.at + sizeof(header),
		                                    header.size - sizeof(header)) };
	return NULL;
}

static struct cursor unpacked_bytes(const struct record_reader *reader)
{
	return cursor_from(cursor_over(reader->unpacked.data, reader->unpacked.len),
	                   reader->unpacked_used);
}

static bool is_whole(struct cursor bytes)
{
	return bytes.left >= sizeof(struct perf_event_header) && bytes.left >= size_of_next(bytes);
}

static struct error *unpack_more(struct record_reader *reader)
{
	struct buffer *unpacked = &reader->unpacked;
	struct cursor rest = unpacked_bytes(reader);

	if (rest.left)
		memmove(unpacked->data, rest.at, rest.left);
	unpacked->len = rest.left;
	reader->unpacked_used = 0;

	ZSTD_outBuffer room = { .dst = buffer_reserve(unpacked, UNPACK_SIZE), .size = UNPACK_SIZE };
	size_t status = ZSTD_decompressStream(reader->zstd, &room, &reader->packed);

	if (ZSTD_isError(status))
		return error_new("the compressed data before byte %" PRIu64 " is damaged (%s)",
		                 stream_offset(reader->stream), ZSTD_getErrorName(status));
	buffer_truncate(unpacked, unpacked->len + room.pos);
	reader->may_have_more = room.pos == room.size;
	reader->unpacked_total += room.pos;
	if (reader->unpacked_total >
	    FREE_UNPACKED_SIZE + MAX_COMPRESSION_RATIO * reader->packed_total)
		return error_new("its data unpacks to over %d times its size, which is the limit",
		                 MAX_COMPRESSION_RATIO);
	return NULL;
}

static void start_unpacking(struct record_reader *reader, struct record record)
{
	struct cursor packed = record.body;

	if (record.type == RECORD_COMPRESSED2) /* it is padded, and so has a size */
		packed = cursor_slice(&record.body, take_u64(&record.body));
	if (!reader->zstd)
		reader->zstd = ZSTD_createDStream();
	if (!reader->zstd)
		abort(); /* out of memory */
	reader->packed = (ZSTD_inBuffer){ .src = packed.at, .size = packed.left };
	reader->packed_total += packed.left;
}

/* The next record as the file stores it. */
static struct error *next_stored(struct record_reader *reader, struct record *out)
{
	struct stream *stream = reader->stream;
	struct cursor bytes = { 0 };

	if (stream_offset(stream) < reader->end) {
		TRY(stream_peek(stream, sizeof(struct perf_event_header), &bytes));
		if (!is_whole(bytes))
			TRY(stream_peek(stream, size_of_next(bytes), &bytes));
	}
	if (!is_whole(bytes)) {
		reader->is_ended = true;
		reader->is_cut = bytes.left || unpacked_bytes(reader).left ||
		                 (reader->end != UINT64_MAX && stream_offset(stream) < reader->end);
		return NULL;
	}
	TRY(split_record(reader, bytes, out));
	stream_consume(stream, size_of_next(bytes));
	return NULL;
}

/* The formats of the tracepoints follow this record, outside its size. */
static struct error *skip_tracing_data(struct stream *stream, struct record record)
{
	uint64_t size = take_u32(&record.body);

	return stream_seek(stream, stream_offset(stream) + (size + 7) / 8 * 8);
}

struct error *records_next(struct record_reader *reader, struct record *out)
{
	for (;;) {
		struct cursor unpacked = unpacked_bytes(reader);

		if (is_whole(unpacked)) {
			reader->unpacked_used += size_of_next(unpacked);
			return split_record(reader, unpacked, out);
		}
		if (reader->packed.pos < reader->packed.size || reader->may_have_more) {
			TRY(unpack_more(reader));
			continue;
		}
		TRY(next_stored(reader, out));
		if (reader->is_ended)
			return NULL;
		if (out->type == RECORD_TRACING_DATA)
			TRY(skip_tracing_data(reader->stream, *out));
		else if (out->type == RECORD_COMPRESSED || out->type == RECORD_COMPRESSED2)
			start_unpacking(reader, *out);
		else
			return NULL;
	}
}

void records_close(struct record_reader *reader)
{
	ZSTD_freeDStream(reader->zstd);
	buffer_free(&reader->unpacked);
}
