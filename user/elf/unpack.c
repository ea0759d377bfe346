#include "elf/unpack.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/inflate.h"
#include "base/units.h"
#include "os/input.h"

#define MAX_PACKED_SIZE (256 * MIB)
#define MAX_UNPACKED_SIZE (512 * MIB)

static struct error *unpack_zstd(struct cursor packed, uint64_t limit, struct buffer *out)
{
	const size_t chunk = 128 * KIB;
	ZSTD_inBuffer input = { .src = packed.at, .size = packed.left };
	ZSTD_DCtx *stream = ZSTD_createDCtx();
	bool is_going = stream;
	size_t wanted = 1;

	while (is_going && out->len <= limit) {
		ZSTD_outBuffer output = { .dst = buffer_reserve(out, chunk), .size = chunk };

		wanted = ZSTD_decompressStream(stream, &output, &input);
		buffer_truncate(out, out->len + output.pos);
		is_going = !ZSTD_isError(wanted) &&
		           (input.pos < input.size || (wanted && output.pos == chunk));
	}
	ZSTD_freeDCtx(stream);
	if (out->len > limit)
		return error_new("it would inflate to over %s, which is the limit",
		                 format_size(limit).text);
	return wanted ? error_new("its zstd compression is damaged") : NULL;
}

static const struct method {
	const char *magic, *suffix;
	struct error *(*unpack)(struct cursor packed, uint64_t limit, struct buffer *out);
} methods[] = {
	{ .magic = "\3757zXZ", .suffix = ".xz", .unpack = inflate_xz },
	{ .magic = "\x28\xb5\x2f\xfd", .suffix = ".zst", .unpack = unpack_zstd },
	{ .magic = "\x1f\x8b", .suffix = ".gz", .unpack = inflate_gzip },
};

static struct error *replace_with_copy(int *fd, const struct method *method)
{
	auto_buffer struct buffer packed = { 0 }, bytes = { 0 };

	if (lseek(*fd, 0, SEEK_SET))
		return error_os(errno, "seek");
	TRY(read_all(*fd, MAX_PACKED_SIZE, &packed));

	uint64_t limit = inflate_limit(packed.len);

	TRY(method->unpack(cursor_over(packed.data, packed.len),
	                   limit < MAX_UNPACKED_SIZE ? limit : MAX_UNPACKED_SIZE, &bytes));

	auto_close int copy = memfd_create("unpacked", MFD_CLOEXEC);

	if (copy < 0 || write(copy, bytes.data, bytes.len) != (ssize_t)bytes.len)
		return error_os(errno, "unpack it");
	close(*fd);
	*fd = take_fd(&copy);
	return NULL;
}

struct error *file_unpack(int *fd)
{
	char start[8] = "";

	if (pread(*fd, start, sizeof(start), 0) < 0)
		return error_os(errno, "read");
	for (size_t i = 0; i < ARRAY_LEN(methods); i++)
		if (!memcmp(start, methods[i].magic, strlen(methods[i].magic)))
			return replace_with_copy(fd, &methods[i]);
	return NULL;
}

size_t unpacked_path_length(const char *path)
{
	const char *dot = strrchr(path, '.');

	for (size_t i = 0; dot && i < ARRAY_LEN(methods); i++)
		if (!strcmp(dot, methods[i].suffix))
			return dot - path;
	return strlen(path);
}
