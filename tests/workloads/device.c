/*
 * device FILE OFFSET ROUNDS: maps a page of FILE, and spins. Between spins it would read that page
 * and branch on what it finds, so look-ahead keeps coming to that load.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

static volatile long sink;

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	const volatile char *page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, open(argv[1], O_RDONLY),
	                                 strtol(argv[2], NULL, 0));

	if (page == MAP_FAILED)
		return 1;
	for (long round = strtol(argv[3], NULL, 0); round > 0; round--) {
		for (int i = 0; i < 10; i++)
			sink++;
		if (*page == 1)
			sink--;
	}
	return 0;
}
