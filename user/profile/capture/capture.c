#include "profile/capture/capture.h"

#include <inttypes.h>
#include <string.h>

#include <libdeflate.h>
#include <zlib.h>

#include "base/inflate.h"
#include "base/units.h"
#include "os/input.h"
#include "os/output.h"
#include "profile/capture/body.h"
#include "profile/totals.h"
#include "profile/windows.h"

#define MAGIC "\x89TALLY\r\n"
#define MAGIC_SIZE 8
#define GZIP_MAGIC 0x8b1f
#define GZIP_WINDOW_BITS (16 + MAX_WBITS) /* tells zlib to expect gzip's header */
#define HEADER_SIZE 44
#define CHECKSUM_SIZE 4
#define MAX_BODY_SIZE GIB
/* How much of a body is unpacked to find its head: so much at first, then twice as much, ... */
#define MIN_HEAD_SIZE KIB
#define MAX_HEAD_SIZE (4 * MIB)
#define USUAL_LEVEL 6
#define STORED_LEVEL 0

static size_t most_packed_size(const struct buffer *body)
{
	return libdeflate_zlib_compress_bound(NULL, body->len);
}

static size_t pack(const struct buffer *body, int level, void *out)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);

	if (!compressor)
		abort(); /* out of memory */

	size_t size = libdeflate_zlib_compress(compressor, body->data, body->len, out,
	                                       most_packed_size(body));

	libdeflate_free_compressor(compressor);
	return size;
}

void capture_encode(const struct profile *profile, struct buffer *out)
{
	auto_buffer struct buffer body = { 0 };

	capture_body_encode(profile, &body);

	auto_free void *packed = must_calloc(most_packed_size(&body), 1);
	size_t packed_size = pack(&body, USUAL_LEVEL, packed);
	size_t start = out->len;

	/*
	 * A body that compresses so well that a reader would refuse it as a bomb is stored
	 * uncompressed.
	 */
	if (body.len > inflate_limit(packed_size))
		packed_size = pack(&body, STORED_LEVEL, packed);
	buffer_add(out, MAGIC, MAGIC_SIZE);
	buffer_add_uint(out, CAPTURE_VERSION, 4);
	buffer_add_uint(out, profile_count_windows(profile), 8);
	buffer_add_uint(out, profile_totals(profile).samples, 8);
	buffer_add_uint(out, body.len, 8);
	buffer_add_uint(out, packed_size, 8);
	buffer_add(out, packed, packed_size);
	buffer_add_uint(out, libdeflate_crc32(0, out->data + start, out->len - start),
	                CHECKSUM_SIZE);
}

static struct error *unpack(const void *bytes, size_t size, uint64_t *version, struct buffer *body)
{
	struct cursor file = cursor_over(bytes, size);
	const uint8_t *magic = cursor_bytes(&file, MAGIC_SIZE);

	if (!size)
		return error_new("it is empty; `tallyprof record` makes a capture");
	if (!magic || memcmp(magic, MAGIC, MAGIC_SIZE) != 0)
		return error_new(
			"not a tallyprof capture; `tallyprof record` without -f makes one");

	*version = cursor_uint(&file, 4);
	cursor_bytes(&file, 2 * sizeof(uint64_t)); /* the extent */

	uint64_t body_size = cursor_uint(&file, 8);
	struct cursor packed = cursor_slice(&file, cursor_uint(&file, 8));
	uint64_t checksum = cursor_uint(&file, CHECKSUM_SIZE);

	if (*version > CAPTURE_VERSION)
		return error_new("the capture has format version %" PRIu64 " and this tallyprof "
		                 "reads up to %d; use a newer one",
		                 *version, CAPTURE_VERSION);
	if (file.overrun)
		return error_new("the capture is cut short; copy it again");
	if (file.left)
		return error_new("other data follows the capture; give each capture as a file of "
		                 "its own");
	if (!*version || checksum != libdeflate_crc32(0, bytes, size - CHECKSUM_SIZE))
		return error_new("the capture is damaged: its checksum is wrong; copy it again");
	if (body_size > MAX_BODY_SIZE || body_size > inflate_limit(packed.left))
		return error_new("the capture would unpack from %s to %s, which is over the limit",
		                 format_size(packed.left).text, format_size(body_size).text);
	if (failed(inflate_zlib(packed, buffer_reserve(body, body_size), body_size)))
		return error_new("the capture is damaged: it does not unpack");
	buffer_truncate(body, body_size);
	return NULL;
}

static struct error *decode(struct cursor file, enum capture_use use, struct profile **out)
{
	auto_buffer struct buffer plain = { 0 };
	auto_buffer struct buffer body = { 0 };
	AUTO(profile) profile = profile_new();
	uint64_t version = 0;

	if (cursor_uint_at(file, 0, 2) == GZIP_MAGIC) {
		uint64_t limit = inflate_limit(file.left);
		struct error *err =
			inflate_gzip(file, limit < MAX_BODY_SIZE ? limit : MAX_BODY_SIZE, &plain);

		if (err)
			return error_advise(err, "copy it again, or unpack it with gunzip");
		file = cursor_over(plain.data, plain.len);
	}
	TRY(unpack(file.at, file.left, &version, &body));
	TRY(capture_body_decode(cursor_over(body.data, body.len), version, use, profile));
	*out = take(profile);
	return NULL;
}

bool capture_is_gzipped(struct cursor start)
{
	Bytef magic[MAGIC_SIZE] = { 0 };
	z_stream stream = { .next_in = (Bytef *)start.at,
		            .avail_in = start.left,
		            .next_out = magic,
		            .avail_out = sizeof(magic) };

	if (inflateInit2(&stream, GZIP_WINDOW_BITS) == Z_OK)
		inflate(&stream, Z_NO_FLUSH);
	inflateEnd(&stream);
	return !stream.avail_out && !memcmp(magic, MAGIC, MAGIC_SIZE);
}

struct error *capture_decode(const void *bytes, size_t size, struct profile **out)
{
	return decode(cursor_over(bytes, size), FOR_ANY_USE, out);
}

struct error *capture_write(const struct profile *profile, const char *path)
{
	auto_buffer struct buffer bytes = { 0 };

	capture_encode(profile, &bytes);
	return output_write(path, &bytes, OUTPUT_PRIVATE);
}

static struct error *read_path(const char *path, enum capture_use use, struct profile **out)
{
	auto_buffer struct buffer bytes = { 0 };

	TRY(read_file(path, MAX_BODY_SIZE, &bytes));
	return error_about(path, decode(cursor_over(bytes.data, bytes.len), use, out));
}

struct error *capture_read(const char *path, struct profile **out)
{
	return read_path(path, FOR_ANY_USE, out);
}

struct error *capture_read_for_summing(const char *path, struct profile **out)
{
	return read_path(path, FOR_SUMMING, out);
}

/* Unpacks more and more of the body until the head is all there. */
static struct profile *read_head(gzFile file, uint32_t version)
{
	auto_buffer struct buffer body = { 0 };
	struct profile *head = NULL;
	Bytef packed[MIN_HEAD_SIZE];
	z_stream stream = { 0 };
	int result = inflateInit(&stream);

	for (size_t size = MIN_HEAD_SIZE; !head && result == Z_OK && size <= MAX_HEAD_SIZE;
	     size *= 2) {
		stream.next_out = (Bytef *)buffer_reserve(&body, size - body.len);
		stream.avail_out = size - body.len;
		while (stream.avail_out && result == Z_OK) {
			if (!stream.avail_in) {
				stream.next_in = packed;
				stream.avail_in = gzfread(packed, 1, sizeof(packed), file);
			}
			result = inflate(&stream, Z_NO_FLUSH);
		}
		buffer_truncate(&body, stream.total_out);
		if (!capture_body_has_head(cursor_over(body.data, body.len)))
			break;
		head = capture_body_decode_head(cursor_over(body.data, body.len), version);
	}
	inflateEnd(&stream);
	return head;
}

struct capture_extent capture_peek(const char *path, struct profile **head)
{
	/* This reads a plain file as it is. */
	gzFile file = gzopen(path, "rbe");
	uint8_t header[HEADER_SIZE];
	struct capture_extent extent = { 0 };

	if (!file)
		return extent;
	gzbuffer(file, MIN_HEAD_SIZE);

	struct cursor fields = cursor_over(header, gzfread(header, 1, sizeof(header), file));
	const uint8_t *magic = cursor_bytes(&fields, MAGIC_SIZE);
	uint64_t version = cursor_uint(&fields, 4);

	if (magic && !memcmp(magic, MAGIC, MAGIC_SIZE)) {
		extent.is_capture = true;
		extent.windows = cursor_uint(&fields, 8);
		extent.samples = cursor_uint(&fields, 8);
	}
	if (head && extent.is_capture && version > 1 && version <= CAPTURE_VERSION)
		*head = read_head(file, version);
	gzclose(file);
	return extent;
}
