/*
 * steps [generated]: passes once through each kind of frame that unwinders get wrong, in few enough
 * instructions to be single-stepped. `generated` adds code that has no unwind rules.
 */
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "generated.h"
#include "steppable.h"
#include "workload.h"

#ifdef __aarch64__
#define CALLEE_SAVED_REGISTERS "x19", "x20", "x21", "x22"
#else
#define CALLEE_SAVED_REGISTERS "rbx", "r12", "r13", "r14", "r15"
#endif

static volatile long sink;

KEEP void leaf(void)
{
	sink++;
}

KEEP void saves_registers(void)
{
	leaf();
	__asm__ volatile("" ::: CALLEE_SAVED_REGISTERS);
}

KEEP void ends_in_jump(void)
{
	saves_registers();
}

KEEP void realigned(void)
{
	volatile unsigned char aligned[64] __attribute__((aligned(64)));
	volatile unsigned char *varying = alloca(sink % 100 + 1);

	aligned[0] = varying[0] = 0;
	ends_in_jump();
	sink = aligned[0];
}

KEEP void large(void)
{
	volatile char room[100000];

	room[sink % sizeof(room)] = 1;
	realigned();
	sink = room[0] == 1;
}

KEEP void descend(int levels)
{
	levels ? descend(levels - 1) : large();
	NO_TAIL_CALL();
}

KEEP int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* A first call through the PLT goes by way of the dynamic loader's resolver. */
KEEP void use_libraries(void)
{
	int items[] = { 5, 3, 9, 1, 7 };
	char text[64];

	qsort(items, 5, sizeof(*items), compare);
	sink = snprintf(text, sizeof(text), "%d %g", items[0], 0.1 * (double)sink);
	sink = (long)strlen(text);
	sink = clock_ns(CLOCK_MONOTONIC_COARSE); /* in the vDSO */
}

KEEP void handler(int number)
{
	descend(2);
	if (number == SIGUSR1)
		raise(SIGUSR2);
	NO_TAIL_CALL();
}

/* One signal arrives on another stack, and the second inside the first's handler. */
KEEP void take_signals(void)
{
	static char other_stack[1 << 18];
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

/* Its return address is the first byte of whatever follows it. */
KEEP void ends_in_call(void)
{
	exit(0);
}

int main(int argc, char **argv)
{
	descend(300);
	use_libraries();
	take_signals();
	if (argc > 1)
		run_code(generate_loop(false), 3, NULL);
	ends_in_call();
}
