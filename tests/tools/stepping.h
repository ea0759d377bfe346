/* Runs a program one instruction at a time, under ptrace. */
#pragma once

#include <elf.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

struct tracee {
	pid_t pid;
	uint64_t ip, sp;
	uint64_t link;        /* arm64's link register */
	bool entered_handler; /* the last step delivered a signal, in place of an instruction */
	int status;           /* from waitpid */
};

/* `request` is PTRACE_GETREGSET or PTRACE_SETREGSET. Either waits until it has left its CPU. */
static inline void tracee_registers(const struct tracee *tracee, int request,
                                    struct user_regs_struct *registers)
{
	ptrace(request, tracee->pid, (void *)NT_PRSTATUS,
	       &(struct iovec){ .iov_base = registers, .iov_len = sizeof(*registers) });
}

/* False if the program has ended. */
static inline bool tracee_wait(struct tracee *tracee)
{
	struct user_regs_struct registers = { 0 };

	if (waitpid(tracee->pid, &tracee->status, 0) < 0 || !WIFSTOPPED(tracee->status))
		return false;
	tracee_registers(tracee, PTRACE_GETREGSET, &registers);
#ifdef __aarch64__
	tracee->ip = registers.pc;
	tracee->sp = registers.sp;
	tracee->link = registers.regs[30];
#else
	tracee->ip = registers.rip;
	tracee->sp = registers.rsp;
#endif
	return true;
}

/* Leaves the program stopped at its first instruction. With no argv, it is a copy of ourselves. */
static inline struct error *tracee_start(struct tracee *tracee, char **argv)
{
	cpu_set_t here;

	/* The two take turns, which is five times as fast on one CPU as across two. */
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	*tracee = (struct tracee){ .pid = fork() };
	if (!tracee->pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		if (argv)
			execv(argv[0], argv);
		else
			raise(SIGSTOP);
		_exit(127);
	}
	if (tracee->pid < 0 || !tracee_wait(tracee))
		return error_new("cannot run %s", argv ? argv[0] : "a child");
	ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL, (void *)PTRACE_O_EXITKILL);
	return NULL;
}

/* False if the program has ended. Any signal that it gets must have a handler. */
static inline bool tracee_step(struct tracee *tracee)
{
	long signal = 0;

	do {
		tracee->entered_handler = signal;
		ptrace(PTRACE_SINGLESTEP, tracee->pid, NULL, (void *)signal);
		if (!tracee_wait(tracee))
			return false;
		signal = WSTOPSIG(tracee->status);
	} while (signal != SIGTRAP);
	return true;
}
