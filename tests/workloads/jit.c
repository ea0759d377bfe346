/*
 * jit MS [careless]: runs a loop in anonymous memory, and names it in its perf map: twice, and then
 * in an unfinished line. A careless loop keeps other data in the frame pointer.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

#ifdef __aarch64__
static const unsigned framed[] = {
	0xa9bf7bfd,             /* stp x29, x30, [sp, #-16]! */
	0x910003fd,             /* mov x29, sp */
	0xf1000400, 0x54ffffe1, /* subs x0, x0, #1; b.ne */
	0xa8c17bfd, 0xd65f03c0, /* ldp x29, x30, [sp], #16; ret */
};
static const unsigned careless[] = {
	0xa9bf7bfd,             /* stp x29, x30, [sp, #-16]! */
	0xaa0003fd,             /* mov x29, x0 */
	0xf10007bd, 0x54ffffe1, /* subs x29, x29, #1; b.ne */
	0xa8c17bfd, 0xd65f03c0,
};
#else
static const unsigned char framed[] = {
	0x55,             /* push %rbp */
	0x48, 0x89, 0xe5, /* mov %rsp, %rbp */
	0x48, 0xff, 0xcf, /* dec %rdi */
	0x75, 0xfb,       /* jnz */
	0x5d, 0xc3,       /* pop %rbp; ret */
};
static const unsigned char careless[] = {
	0x55, 0x50, 0x50, /* push %rbp; push %rax; push %rax */
	0x48, 0x89, 0xfd, /* mov %rdi, %rbp */
	0x48, 0xff, 0xcd, /* dec %rbp */
	0x75, 0xfb,       /* jnz */
	0x58, 0x58, 0x5d, 0xc3,
};
#endif

KEEP void run_code(void (*code)(long), long ms)
{
#ifdef __aarch64__ /* where code without a rule leads only to a caller with a frame pointer */
	__asm__ volatile("" ::"r"(__builtin_frame_address(0)));
#endif
	while (cpu_ms() < ms)
		code(1000000);
}

int main(int argc, char **argv)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned long at = (unsigned long)page;
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	if (page == MAP_FAILED)
		return 1;

	FILE *map = fopen(path, "wx");

	memcpy(page, argc > 2 ? careless : framed, argc > 2 ? sizeof(careless) : sizeof(framed));
	__builtin___clear_cache(page, (char *)page + 4096);
	if (map) {
		fprintf(map, "%lx 40 outdated\n%lx 20 generated loop\n%lx 20 unfini", at, at, at);
		fclose(map);
	}
	run_code(page, cpu_ms() + number_argument(argc, argv, 1, 1000));
	return 0;
}
