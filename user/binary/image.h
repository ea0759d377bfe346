/* An executable or shared library, held open, with its identity and symbols. */
#pragma once

#include <sys/stat.h>

#include "binary/debuginfo.h"
#include "binary/symtab.h"

struct image {
	char *path; /* for messages, and to find files beside it */
	int fd;
	struct stat status; /* when it was opened */
	struct identity identity;
	bool has_dwarf;
	struct symtab *symbols; /* read at once, since the file may be overwritten later */
};

struct error *image_open(const char *path, struct image **out);
/* Takes over fd, even on failure. */
struct error *image_adopt(int fd, const char *path, struct image **out);
void image_close(struct image *image);
DEFINE_AUTO(image, image_close)

/* Whether a has more to say than b, another copy of the same build. */
bool image_is_richer(const struct image *a, const struct image *b);
/* Whether the file was written to after it was opened. */
bool image_has_changed(const struct image *image);
/* Gives NULL if there is no DWARF, and an error if there is some that cannot be used. */
struct error *image_open_debuginfo(struct image *image, struct debuginfo **out);
