/* Preloaded, it moves the main program's text to anonymous memory, as huge-page libraries do. */
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static int remap_text(struct dl_phdr_info *program, size_t size, void *unused)
{
	for (int i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		size_t start = program->dlpi_addr + segment->p_vaddr;
		size_t length = segment->p_memsz + start % 4096;
		void *text = (void *)(start - start % 4096);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;

		void *copy = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		                  -1, 0);

		memcpy(copy, text, length);
		if (mprotect(copy, length, PROT_READ | PROT_EXEC) ||
		    mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text)
			abort();
	}
	return 1;
}

__attribute__((constructor)) static void remap(void)
{
	dl_iterate_phdr(remap_text, NULL);
}
