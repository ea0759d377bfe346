#include "binary/elf_file.h"

#include <string.h>

struct error *elf_file_open(int fd, struct elf_file **out)
{
	AUTO(elf_file) file = must_calloc(1, sizeof(*file));

	elf_version(EV_CURRENT);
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

void elf_file_close(struct elf_file *file)
{
	if (file)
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

struct cursor elf_file_bytes(const struct elf_file *file, const char *name)
{
	auto_free char *gnu_name = must_asprintf(".z%s", name + 1);
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);

	if (!section) {
		section = elf_file_section(file, gnu_name, &header);
		if (section) /* fails harmlessly if libdw has inflated it already */
			elf_compress_gnu(section, 0, 0);
	} else if ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0) {
		section = NULL;
	}

	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info", NULL) ||
	       elf_file_section(file, ".zdebug_info", NULL);
}
