#include "os/command.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

static _Noreturn void run_child(int channel, char *const *argv, const sigset_t *mask,
                                bool stdout_to_stderr)
{
	char go;

	if (read(channel, &go, 1) != 1)
		_exit(1);
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(argv[0], argv);

	int code = errno;

	send(channel, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(127);
}

struct error *command_prepare(struct command *command, char *const *argv, const sigset_t *mask,
                              bool stdout_to_stderr)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "make a socket pair");

	auto_close int ours = ends[0], theirs = ends[1];

	/* If our parent left SIGCHLD ignored, the kernel would throw the status away. */
	signal(SIGCHLD, SIG_DFL);

	pid_t pid = fork();

	if (pid < 0)
		return error_os(errno, "fork");
	if (!pid) {
		close(ours);
		run_child(theirs, argv, mask, stdout_to_stderr);
	}
	*command = (struct command){
		.name = argv[0], .pid = pid, .channel = take_fd(&ours), .status = 0
	};
	return NULL;
}

struct error *command_release(struct command *command)
{
	int code = 0;

	/* A successful exec closes the channel. */
	if (send(command->channel, "", 1, MSG_NOSIGNAL) < 0 ||
	    read(command->channel, &code, sizeof(code)) < 0)
		code = errno;
	if (code)
		return error_advise(error_os(code, "cannot run %s", command->name),
		                    "check its path and that it is executable");
	close(take_fd(&command->channel));
	return NULL;
}

bool command_has_ended(struct command *command)
{
	int status;

	if (command->pid && waitpid(command->pid, &status, WNOHANG) == command->pid) {
		command->status =
			WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		command->pid = 0;
	}
	return !command->pid;
}

void command_close(struct command *command)
{
	if (command->pid && command->channel >= 0) {
		close(command->channel);
		waitpid(command->pid, NULL, 0);
	}
}
