/*
 * Keeps the kernel from moving a program's pages.
 *
 * To make room for huge pages the kernel compacts memory, at any time, and a page is absent while
 * it moves. Touching it then takes a page fault that no test expects, and a stack walk that meets
 * it is cut. mlock does not prevent that. But compaction passes over an anonymous page that
 * something else holds, such as a pipe that it was spliced into.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <sys/uio.h>
#include <unistd.h>

#define LARGEST_PIPE (1 << 20)
#define PINNED_STACK_SIZE (64 << 10)

static inline void must_pin(long result)
{
	if (result >= 0)
		return;
	perror("cannot pin memory");
	exit(1);
}

/* Fills each pipe before it makes the next, since some tests allow few descriptors. */
static inline void hold_in_pipes(uintptr_t start, uintptr_t end)
{
	static int ends[2] = { -1, -1 };

	while (start < end) {
		if (ends[1] < 0) {
			must_pin(pipe2(ends, O_CLOEXEC));
			fcntl(ends[1], F_SETPIPE_SZ, LARGEST_PIPE); /* if refused, it takes more */
		}

		struct iovec rest = { .iov_base = (void *)start, .iov_len = end - start };
		ssize_t held = vmsplice(ends[1], &rest, 1, SPLICE_F_NONBLOCK);

		if (held < 0 && errno == EAGAIN) {
			close(ends[1]);
			ends[1] = -1;
		} else {
			must_pin(held);
			start += held;
		}
	}
}

/* Writing makes a page anonymous, even one of code. `protection` is what the pages keep. */
static inline void pin(uintptr_t start, uintptr_t end, int protection)
{
	start -= start % getpagesize();
	must_pin(mprotect((void *)start, end - start, protection | PROT_WRITE));
	must_pin(madvise((void *)start, end - start, MADV_POPULATE_WRITE));
	must_pin(mprotect((void *)start, end - start, protection));
	hold_in_pipes(start, end);
}

static inline int pin_module(struct dl_phdr_info *module, size_t size, void *unused)
{
	uintptr_t vdso = getauxval(AT_SYSINFO_EHDR); /* the kernel's own pages, which stay put */

	if ((uintptr_t)module->dlpi_phdr - vdso < (uintptr_t)getpagesize())
		return 0;
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		uintptr_t start = module->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD)
			pin(start, start + segment->p_memsz,
			    PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
			            (segment->p_flags & PF_X ? PROT_EXEC : 0));
	}
	return 0;
}

/*
 * Pins the calling thread's control block, its stack below `top`, and its rseq area. The kernel
 * writes to that whenever the thread was switched out, and it may be on a page of its own.
 */
static inline void pin_thread(uintptr_t top)
{
	uintptr_t rseq = (uintptr_t)__builtin_thread_pointer() + __rseq_offset;

	pin(pthread_self(), pthread_self() + 1, PROT_READ | PROT_WRITE);
	pin(rseq, rseq + sizeof(struct rseq), PROT_READ | PROT_WRITE);
	pin(top - PINNED_STACK_SIZE, top, PROT_READ | PROT_WRITE);
}

/* Pins the program, its libraries and its main thread. After a fork, call it on both sides. */
static inline void pin_program(void)
{
	dl_iterate_phdr(pin_module, NULL);
	pin_thread(getauxval(AT_RANDOM)); /* those bytes lie above the first frame */
}
