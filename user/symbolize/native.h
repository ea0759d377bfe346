/*
 * The symbolizer for code in files. It knows which binary each file id stands for, and holds an
 * open image of each binary in use. A location is named from the symbols at once, and from the
 * DWARF when its image is closed, which keeps that cost out of the drain.
 */
#pragma once

#include "elf/archive.h"
#include "symbolize/image.h"
#include "symbolize/symbolizer.h"

enum file_state {
	FILE_READ,
	FILE_MISSING, /* it could not be opened */
	FILE_LATE,    /* it is still being read, and will be added again */
};

/* A file that the sampler has announced. */
struct mapped_file {
	uint32_t id;
	uint32_t flags; /* enum binary_flag */
	char *path;     /* as the process knew it */
	enum file_state state;
	bool is_foreign;     /* it is no ELF file, and has none inside */
	struct image *image; /* NULL unless it was read, and is an ELF file */
	/* If the image is of a member of this file: which, and a number for this archive. */
	struct archive_member member;
	uint64_t archive;
	const char *fault; /* if not NULL, why another try may give more */
};

/* Takes over file->image. */
void native_add_file(struct symbolizers *all, struct mapped_file *file);
/* Whether so many files are open that a sweep should not wait. */
bool native_needs_sweep(const struct symbolizers *all);
/* The open image of one of the profile's binaries, or NULL. */
struct image *native_image(struct symbolizers *all, uint32_t binary);
