/*
 * Keeps the kernel from moving the pages of a stopped program, for the reason and by the method in
 * workloads/pin.h. The program cannot do so itself before its first instruction, so the tracer
 * makes the system calls in its name.
 */
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "stepping.h"

/* Returns the call's result, and leaves the program's code and registers as they were. */
static inline long tracee_system_call(const struct tracee *tracee, long number, uint64_t first,
                                      uint64_t second, uint64_t third, uint64_t fourth)
{
	struct user_regs_struct saved = { 0 }, call;
	long code = ptrace(PTRACE_PEEKTEXT, tracee->pid, (void *)tracee->ip, NULL);

	tracee_registers(tracee, PTRACE_GETREGSET, &saved);
	call = saved;
#ifdef __aarch64__
	const long instruction = 0xd4000001; /* svc #0 */
	const unsigned long long *result = &call.regs[0];

	call.regs[8] = number;
	call.regs[0] = first;
	call.regs[1] = second;
	call.regs[2] = third;
	call.regs[3] = fourth;
#else
	const long instruction = 0x050f; /* syscall */
	const unsigned long long *result = &call.rax;

	call.rax = number;
	call.rdi = first;
	call.rsi = second;
	call.rdx = third;
	call.r10 = fourth;
#endif
	ptrace(PTRACE_POKETEXT, tracee->pid, (void *)tracee->ip, (void *)instruction);
	tracee_registers(tracee, PTRACE_SETREGSET, &call);
	ptrace(PTRACE_SINGLESTEP, tracee->pid, NULL, NULL);
	waitpid(tracee->pid, NULL, 0);
	tracee_registers(tracee, PTRACE_GETREGSET, &call);
	tracee_registers(tracee, PTRACE_SETREGSET, &saved);
	ptrace(PTRACE_POKETEXT, tracee->pid, (void *)tracee->ip, (void *)code);
	return (long)*result;
}

/* The pages must be writable, and `pipe` the writing end of one that the program has inherited. */
static inline struct error *pin_tracee(const struct tracee *tracee, int pipe, uint64_t start,
                                       uint64_t size)
{
	uint64_t iovec = tracee->sp - sizeof(struct iovec);

	ptrace(PTRACE_POKEDATA, tracee->pid, (void *)iovec, (void *)start);
	ptrace(PTRACE_POKEDATA, tracee->pid, (void *)(iovec + sizeof(start)), (void *)size);
	if (tracee_system_call(tracee, SYS_madvise, start, size, MADV_POPULATE_WRITE, 0) ||
	    tracee_system_call(tracee, SYS_vmsplice, pipe, iovec, 1, SPLICE_F_NONBLOCK) !=
	            (long)size)
		return error_new("cannot pin the program's memory");
	return NULL;
}
