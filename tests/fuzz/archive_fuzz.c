/* An archive, from whose second page some process has mapped code. */
#include <sys/mman.h>

#include "elf/archive.h"
#include "fuzz.h"

#define PAGE_SIZE 4096

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_close int fd = memfd_create("archive", MFD_CLOEXEC), copy = -1;
	struct charge charge = { 0 };

	REQUIRE(write(fd, data, size) == (ssize_t)size);

	struct archive_member member = archive_find_member(fd, PAGE_SIZE);

	if (!member.size)
		return 0;
	REQUIRE(member.start == PAGE_SIZE && member.size <= size - member.start);

	auto_free char *path = archive_member_path(fd, "archive", member);
	auto_free uint8_t *bytes = must_calloc(member.size + 1, 1);

	read_through(path);
	REQUIRE(!failed(archive_extract(fd, member, &charge, &copy)));
	REQUIRE(pread(copy, bytes, member.size + 1, 0) == (ssize_t)member.size);
	REQUIRE(!memcmp(bytes, data + member.start, member.size));
	archive_discharge(&charge);
	return 0;
}
