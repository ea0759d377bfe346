/*
 * take_turns OFFSET FILE FILE: two processes take turns on one CPU. In each turn one takes a page
 * fault in the code at that offset of a file, under the file's name. Both map their files at one
 * address, and change to the other file at every third turn of their own.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TURNS 60
#define FILE_SIZE 65536

static void take_turns(int process, int mine, int theirs, char *memory, char **argv)
{
	long offset = strtol(argv[1], NULL, 0);
	volatile char *page = memory + FILE_SIZE;
	char token;

	for (int turn = 0; turn < TURNS && read(mine, &token, 1) == 1; turn++) {
		const char *file = argv[2 + (turn / 3 + process) % 2];

		if (turn % 3 == 0 && mmap(memory, FILE_SIZE, PROT_READ | PROT_EXEC,
		                          MAP_PRIVATE | MAP_FIXED | MAP_POPULATE,
		                          open(file, O_RDONLY), 0) == MAP_FAILED)
			exit(1);
		madvise((void *)page, 1, MADV_DONTNEED);
		prctl(PR_SET_NAME, file);
		((void (*)(volatile char *))(memory + offset))(page);
		prctl(PR_SET_NAME, "between");
		if (write(theirs, &token, 1) != 1)
			exit(1);
	}
}

int main(int argc, char **argv)
{
	char *memory = mmap(NULL, 2L * FILE_SIZE, PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int pipes[2][2];

	if (argc != 4 || pipe(pipes[0]) || pipe(pipes[1]) || write(pipes[0][1], "", 1) != 1)
		return 1;

	int process = !fork();

	take_turns(process, pipes[process][0], pipes[!process][1], memory, argv);
	wait(NULL);
	return 0;
}
