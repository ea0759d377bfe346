/* The limits on copying a member out of an archive. */
#include <sys/mman.h>

#include "base/units.h"
#include "elf/archive.h"
#include "unit.h"

/* From an archive that has one page of data, and then a hole. */
static struct error *extract_sparse(uint64_t size)
{
	struct archive_member member = { .start = 4 * KIB, .size = size };
	auto_close int fd = memfd_create("archive", MFD_CLOEXEC), copy = -1;
	struct charge charge = { 0 };

	assert_int_equal(pwrite(fd, "\177ELF", 4, member.start), 4);
	assert_int_equal(ftruncate(fd, member.start + size), 0);
	TRY(archive_extract(fd, member, &charge, &copy));
	assert_int_equal(lseek(copy, 0, SEEK_END), size);
	archive_discharge(&charge);
	return NULL;
}

static void a_member_that_is_mostly_a_hole_is_not_copied(void **state)
{
	assert_ok(extract_sparse(MIB));
	assert_fails_with(extract_sparse(400 * MIB), "over the limit for a file with");
	assert_int_equal(budget_used(), 0);
}

RUN_TESTS(TEST(a_member_that_is_mostly_a_hole_is_not_copied))
