/*
 * vary PROGRAM COPY [1]: copies a program under a build ID of its own. With 1, garbles its section
 * headers.
 */
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "workload.h"

int main(int argc, char **argv)
{
	static union {
		Elf64_Ehdr header;
		char bytes[4 << 20];
	} file;
	ssize_t size = argc > 2 ? read(open(argv[1], O_RDONLY), file.bytes, sizeof(file)) : 0;
	char *note = size > 0 ? memmem(file.bytes, size, "\3\0\0\0GNU", 8) : NULL;

	if (!note || getrandom(note + 8, 8, 0) < 0)
		return 1;
	if (number_argument(argc, argv, 3, 0))
		for (int i = 0; i < 40; i++)
			file.bytes[file.header.e_shoff + (note[8 + i % 8] & 255) * (i + 1) * 7 %
			                                         (size - file.header.e_shoff)] ^=
				0x55;
	return write(open(argv[2], O_WRONLY | O_CREAT | O_EXCL, 0755), file.bytes, size) != size;
}
