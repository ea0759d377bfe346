/* repeat COUNT PROGRAM ARGUMENT...: runs a program so many times, one after the other. */
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

int main(int argc, char **argv)
{
	for (long left = number_argument(argc, argv, 1, 0); left > 0; left--) {
		int status;
		pid_t pid;

		if (argc < 3 || posix_spawn(&pid, argv[2], NULL, NULL, argv + 2, environ) ||
		    waitpid(pid, &status, 0) < 0 || status)
			return 1;
	}
	return 0;
}
