/*
 * A fuzz input as files, in a folder that stands for the root of a profiled program, so that no
 * path in it leads to the host's files. It is /program, up to a second ELF header. From there it is
 * the file that the program may ask for, as /companion and as /program.dwp.
 */
#pragma once

#include <fcntl.h>

#include "fuzz.h"
#include "symbolize/image.h"

static const char *const input_names[] = { "program", "companion", "program.dwp" };
static char *input_folder;
static struct file_place input_place = { .root = -1, .path = "/program" };

/* Mostly within a short stretch, since bytes put in or taken out would move every section. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	const size_t stretch = 32;

	if (size <= stretch || draw(&seed, 16) == 0)
		return LLVMFuzzerMutate(data, size, max_size);
	LLVMFuzzerMutate(data + draw(&seed, size - stretch + 1), stretch, stretch);
	return size;
}

static inline void input_files_remove(void)
{
	for (size_t i = 0; i < ARRAY_LEN(input_names); i++)
		unlinkat(input_place.root, input_names[i], 0);
	rmdir(input_folder);
}

static inline int input_file_write(const char *name, const uint8_t *data, size_t size)
{
	int fd = openat(input_place.root, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	REQUIRE(write(fd, data, size) == (ssize_t)size && !ftruncate(fd, (off_t)size));
	return fd;
}

/* Gives the program's descriptor. */
static inline int input_files_write(const uint8_t *data, size_t size)
{
	const uint8_t *second = size ? memmem(data + 1, size - 1, ELFMAG, SELFMAG) : NULL;
	size_t first_size = second ? (size_t)(second - data) : size;

	if (!input_folder) {
		input_folder = must_asprintf("%s/fuzz.XXXXXX", getenv("TMPDIR") ?: "/tmp");
		REQUIRE(mkdtemp(input_folder) && !atexit(input_files_remove));
		input_place.root = open(input_folder, O_PATH | O_CLOEXEC);
		REQUIRE(input_place.root >= 0);
		REQUIRE(!symlinkat(input_names[1], input_place.root, input_names[2]));
	}
	close(input_file_write(input_names[1], data + first_size, size - first_size));
	return input_file_write(input_names[0], data, first_size);
}

/* NULL if it is refused. */
static inline struct image *input_image(const uint8_t *data, size_t size)
{
	struct image *image = NULL;

	error_free(image_adopt(input_files_write(data, size), &input_place, NULL, NULL, &image));
	return image;
}
