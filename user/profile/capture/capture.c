#include "profile/capture/capture.h"

#include <inttypes.h>
#include <string.h>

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
#define CHECKSUM_SIZE 4
#define MAX_BODY_SIZE GIB

static size_t pack(const struct buffer *body, int level, Bytef *out)
{
	uLongf size = compressBound(body->len);

	if (compress2(out, &size, (Bytef *)body->data, body->len, level) != Z_OK)
		abort(); /* out of memory */
	return size;
}

void capture_encode(const struct profile *profile, struct buffer *out)
{
	auto_buffer struct buffer body = { 0 };

	capture_body_encode(profile, &body);

	auto_free Bytef *packed = must_calloc(compressBound(body.len), 1);
	size_t packed_size = pack(&body, Z_DEFAULT_COMPRESSION, packed);
	size_t start = out->len;

	/*
	 * A body that compresses so well that a reader would refuse it as a bomb is stored
	 * uncompressed.
	 */
	if (body.len > inflate_limit(packed_size))
		packed_size = pack(&body, Z_NO_COMPRESSION, packed);
	buffer_add(out, MAGIC, MAGIC_SIZE);
	buffer_add_uint(out, CAPTURE_VERSION, 4);
	buffer_add_uint(out, profile_count_windows(profile), 8);
	buffer_add_uint(out, profile_totals(profile).samples, 8);
	buffer_add_uint(out, body.len, 8);
	buffer_add_uint(out, packed_size, 8);
	buffer_add(out, packed, packed_size);
	buffer_add_uint(out, crc32_z(0, (Bytef *)out->data + start, out->len - start),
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
	cursor_bytes(&file, sizeof(struct capture_extent));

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
	if (!*version || checksum != crc32_z(0, bytes, size - CHECKSUM_SIZE))
		return error_new("the capture is damaged: its checksum is wrong; copy it again");
	if (body_size > MAX_BODY_SIZE || body_size > inflate_limit(packed.left))
		return error_new("the capture would unpack from %s to %s, which is over the limit",
		                 format_size(packed.left).text, format_size(body_size).text);
	if (failed(inflate_zlib(packed, buffer_reserve(body, body_size), body_size)))
		return error_new("the capture is damaged: it does not unpack");
	buffer_truncate(body, body_size);
	return NULL;
}

struct error *capture_decode(const void *bytes, size_t size, struct profile **out)
{
	auto_buffer struct buffer body = { 0 };
	AUTO(profile) profile = profile_new();
	uint64_t version = 0;

	TRY(unpack(bytes, size, &version, &body));
	TRY(capture_body_decode(cursor_over(body.data, body.len), version, profile));
	*out = take(profile);
	return NULL;
}

struct error *capture_write(const struct profile *profile, const char *path)
{
	auto_buffer struct buffer bytes = { 0 };

	capture_encode(profile, &bytes);
	return output_write(path, &bytes, OUTPUT_PRIVATE);
}

struct error *capture_read_bytes(const char *path, struct buffer *bytes)
{
	if (strcmp(path, "-") != 0)
		return read_file(path, MAX_BODY_SIZE, bytes);
	if (isatty(STDIN_FILENO))
		return error_usage(
			"standard input is a terminal; pipe a capture in, or name a file");
	return read_all(STDIN_FILENO, MAX_BODY_SIZE, bytes);
}

struct error *capture_read(const char *path, struct profile **out)
{
	auto_buffer struct buffer bytes = { 0 };

	TRY(capture_read_bytes(path, &bytes));

	struct error *err = capture_decode(bytes.data, bytes.len, out);

	return err ? error_wrap(err, "%s", path) : NULL;
}

struct capture_extent capture_peek(const char *path)
{
	uint8_t head[MAGIC_SIZE + 4 + sizeof(struct capture_extent)] = { 0 };
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct cursor fields =
		cursor_over(head, fd >= 0 && read(fd, head, sizeof(head)) > 0 ? sizeof(head) : 0);
	struct capture_extent extent;

	cursor_bytes(&fields, MAGIC_SIZE + 4);
	extent.windows = cursor_uint(&fields, 8);
	extent.samples = cursor_uint(&fields, 8);
	return extent;
}
