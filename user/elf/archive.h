/*
 * An ELF file that is mapped from inside another file, as Android's loader maps a library from an
 * APK. To be mapped it must lie there uncompressed and at a page boundary, so it is found by its
 * own header, in a zip or in any other kind of archive.
 */
#pragma once

#include "base/budget.h"
#include "base/error.h"

struct archive_member {
	uint64_t start, size; /* in the archive; the size is 0 if there is no such member */
};

/* False also if it cannot be read. */
bool file_is_not_elf(int fd);
/* The 64-bit ELF file around the page at this offset. */
struct archive_member archive_find_member(int fd, uint64_t offset);
/* "ARCHIVE!/NAME" in a zip; in another archive, "ARCHIVE@0xSTART". Free it. */
char *archive_member_path(int fd, const char *archive_path, struct archive_member member);
/* Makes a copy of it, held in memory. Give the charge, which must be 0, to archive_discharge. */
struct error *archive_extract(int fd, struct archive_member member, struct charge *charge,
                              int *copy);
/* For when the copy is closed. */
void archive_discharge(struct charge *charge);
