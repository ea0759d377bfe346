/* The command that `record` runs. It is forked first, and held until sampling is ready. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct command {
	const char *name;
	pid_t pid;   /* 0 once it has been reaped */
	int channel; /* to release it, and to hear of a failed exec */
	int status;  /* as a shell would report it */
};

/* The child gets `mask` as its signal mask. If it is never released, it exits without running. */
struct error *command_prepare(struct command *command, char *const *argv, const sigset_t *mask,
                              bool stdout_to_stderr);
struct error *command_release(struct command *command);
/* Reaps it if it has ended. Does not wait. */
bool command_has_ended(struct command *command);
/* Leaves a released command running. */
void command_close(struct command *command);
