#include "binary/elf_file.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "base/units.h"
#include "binary/inflate.h"

#define COMPRESSED_BY_ZSTD 2 /* older copies of elf.h lack it */
#define MAX_COPY_SIZE (4 * GIB - 1)

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

struct error *elf_file_open(int fd, struct elf_file **out)
{
	static pthread_once_t started = PTHREAD_ONCE_INIT;
	AUTO(elf_file) file = must_calloc(1, sizeof(*file));
	struct stat status;

	pthread_once(&started, start_libelf);
	if (fstat(fd, &status))
		return error_os(errno, "stat");
	file->fd = fd;
	file->size = status.st_size;
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF ||
	    !gelf_getehdr(file->elf, &file->header))
		return error_new("not an ELF file");
	if (file->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("a big-endian ELF file, which tallyprof does not read");
	if (elf_getshdrstrndx(file->elf, &file->section_names))
		file->section_names = 0;
	*out = take(file);
	return NULL;
}

void elf_file_drop_copies(struct elf_file *file)
{
	vec_each (copy, &file->copies)
		free(*copy);
	vec_free(&file->copies);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_file_drop_copies(file);
	error_free(file->trouble);
	elf_end(file->elf);
	free(file);
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;

	header = header ? header : &unwanted;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;

		const char *found = elf_strptr(file->elf, file->section_names, header->sh_name);

		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

/* A NUL follows it, so that not even a damaged string runs past the end. */
static void *new_copy(struct elf_file *file, size_t size)
{
	void *copy = must_calloc(size + 1, 1);

	vec_push(&file->copies, copy);
	return copy;
}

struct cursor elf_file_range(struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (offset > file->size || size > file->size - offset || size > MAX_COPY_SIZE)
		return cursor_over(NULL, 0);

	char *copy = new_copy(file, size);

	for (size_t done = 0; done < size;) {
		ssize_t got = pread(file->fd, copy + done, size - done, (off_t)(offset + done));

		if (got <= 0)
			return cursor_over(NULL, 0);
		done += got;
	}
	return cursor_over(copy, size);
}

struct cursor elf_file_at(struct elf_file *file, uint64_t address, uint64_t size)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		uint64_t inside = address - header.p_vaddr, left = header.p_filesz - inside;

		if (header.p_type == PT_LOAD && inside < header.p_filesz)
			return elf_file_range(file, header.p_offset + inside,
			                      size < left ? size : left);
	}
	return cursor_over(NULL, 0);
}

static struct error *unpack(struct elf_file *file, bool is_gnu, struct cursor *bytes)
{
	size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	/* Either "ZLIB" and a big-endian size, or an Elf_Chdr. */
	uint64_t method = (uint32_t)cursor_uint(bytes, is_gnu ? 4 : word);
	uint64_t size = cursor_uint(bytes, is_gnu ? 8 : word);
	struct cursor packed = *bytes;

	if (is_gnu) {
		method = ELFCOMPRESS_ZLIB;
		size = __builtin_bswap64(size);
	} else {
		cursor_bytes(&packed, word);
	}
	if (method != ELFCOMPRESS_ZLIB && method != COMPRESSED_BY_ZSTD)
		return error_new("its compression (type %" PRIu64 ") is neither zlib nor zstd",
		                 method);
	if (size > inflate_limit(packed.left))
		return error_new("it would inflate from %s to %s, which is over the limit",
		                 format_size(packed.left).text, format_size(size).text);

	void *copy = new_copy(file, size);

	*bytes = cursor_over(copy, size);
	return (method == ELFCOMPRESS_ZLIB ? inflate_zlib : inflate_zstd)(packed, copy, size);
}

static struct error *read_section(struct elf_file *file, const GElf_Shdr *header, bool is_gnu,
                                  struct cursor *bytes)
{
	*bytes = elf_file_range(file, header->sh_offset, header->sh_size);
	if (!bytes->at)
		return error_new("it is cut short, or over %s", format_size(MAX_COPY_SIZE).text);
	if (!is_gnu && !(header->sh_flags & SHF_COMPRESSED))
		return NULL;

	size_t packed = file->copies.len - 1;
	struct error *err = unpack(file, is_gnu, bytes);

	free(take(file->copies.at[packed]));
	return err;
}

struct cursor elf_file_bytes(struct elf_file *file, const char *name)
{
	auto_free char *gnu_name = must_asprintf(".z%s", name + 1);
	struct cursor bytes = { 0 };
	GElf_Shdr header;
	bool is_gnu = !elf_file_section(file, name, &header);

	if (is_gnu && !elf_file_section(file, gnu_name, &header))
		return bytes;

	AUTO(error) err = read_section(file, &header, is_gnu, &bytes);

	if (!err)
		return bytes;
	if (!file->trouble)
		file->trouble = error_wrap(take(err), "section %s", name);
	return cursor_over(NULL, 0);
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info", NULL) ||
	       elf_file_section(file, ".zdebug_info", NULL);
}

static const char *symbol_name(const struct elf_file *file, size_t table, size_t index)
{
	Elf_Scn *section = elf_getscn(file->elf, table);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!index || !gelf_getshdr(section, &header) ||
	    !gelf_getsym(elf_getdata(section, NULL), (int)index, &symbol))
		return "";

	const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

	return name ? name : "";
}

void elf_file_visit_relocations(const struct elf_file *file, relocation_visitor visit,
                                void *context)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		GElf_Rela relocation;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
			if (visit(&relocation,
			          symbol_name(file, header.sh_link, GELF_R_SYM(relocation.r_info)),
			          context))
				return;
	}
}
