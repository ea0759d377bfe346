#include "binary/image.h"

#include <errno.h>

#include "base/input.h"

struct error *image_open(const char *path, struct image **out)
{
	int fd = -1;

	TRY(open_regular(OWN_ROOT, path, &fd));
	return image_adopt(fd, path, out);
}

static struct error *read_image(struct image *image)
{
	AUTO(elf_file) file = NULL;

	if (fstat(image->fd, &image->status))
		return error_os(errno, "stat");
	TRY(elf_file_open(image->fd, &file));
	TRY(identity_read(file, image->fd, &image->identity));
	image->has_dwarf = elf_file_has_dwarf(file);
	symtab_add_elf(image->symbols, file);
	symtab_seal(image->symbols);
	return image_has_changed(image) ? error_new("it changed while it was read") : NULL;
}

struct error *image_adopt(int fd, const char *path, struct image **out)
{
	AUTO(image) image = must_calloc(1, sizeof(*image));

	image->fd = fd;
	image->path = must_strdup(path);
	image->symbols = symtab_new();

	struct error *err = read_image(image);

	if (err)
		return error_wrap(err, "%s", path);
	*out = take(image);
	return NULL;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	symtab_free(image->symbols);
	identity_free(&image->identity);
	close(image->fd);
	free(image->path);
	free(image);
}

bool image_is_richer(const struct image *a, const struct image *b)
{
	if (a->has_dwarf != b->has_dwarf)
		return a->has_dwarf;
	return symtab_count(a->symbols) > symtab_count(b->symbols);
}

bool image_has_changed(const struct image *image)
{
	struct stat now;

	return fstat(image->fd, &now) || now.st_size != image->status.st_size ||
	       now.st_mtim.tv_sec != image->status.st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != image->status.st_mtim.tv_nsec;
}

struct error *image_open_debuginfo(struct image *image, struct debuginfo **out)
{
	*out = NULL;
	if (!image->has_dwarf)
		return NULL;
	if (image_has_changed(image))
		return error_new("it was overwritten after it ran");
	return debuginfo_open(image->fd, &image->identity, out);
}
