/* Reads a file or a pipe through a window, so that an input need not fit in memory. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

struct stream {
	const char *path; /* "-" for standard input */
	int fd;
	struct stat status;
	struct buffer window;
	uint64_t window_offset; /* of its first byte in the input */
	size_t consumed;        /* of the window */
};

/* "-" is standard input. path must outlive the stream. */
struct error *stream_open(const char *path, struct stream **out);
/* Takes over fd, even on failure. */
struct error *stream_adopt(int fd, const char *path, struct stream **out);
void stream_close(struct stream *stream);
DEFINE_AUTO(stream, stream_close)

/*
 * The bytes ahead: at least `size`, unless the input ends first. They last until the next peek
 * that has to read.
 */
struct error *stream_peek(struct stream *stream, size_t size, struct cursor *out);
/* Moves to an offset, which may lie past the end. A pipe can go back only within the window. */
struct error *stream_seek(struct stream *stream, uint64_t offset);
/* Exactly the bytes of this range, or those of them that exist. They last as those of a peek do. */
struct error *stream_range(struct stream *stream, uint64_t offset, size_t size, struct cursor *out);
/* All that is left. More than limit bytes is an error. */
struct error *stream_rest(struct stream *stream, size_t limit, struct cursor *out);

/* Passes over bytes that a peek has given. */
static inline void stream_consume(struct stream *stream, size_t size)
{
	stream->consumed += size;
}

static inline uint64_t stream_offset(const struct stream *stream)
{
	return stream->window_offset + stream->consumed;
}
