#include "elf/vdso.h"

#include <elf.h>
#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct error *open_vdso(int *out)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return error_new("this kernel has no vDSO");

	auto_close int fd = memfd_create("vdso", MFD_CLOEXEC);
	ssize_t size = (ssize_t)(header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);

	if (fd < 0 || write(fd, header, size) != size)
		return error_os(errno, "copy the vDSO");
	*out = take_fd(&fd);
	return NULL;
}
