/* frames MODE MS: spends that much CPU in one kind of frame that unwinders get wrong. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#ifdef __aarch64__
#define CALLEE_SAVED_REGISTERS "x19", "x20", "x21", "x22"
#else
#define CALLEE_SAVED_REGISTERS "rbx", "r12", "r13", "r14", "r15"
#endif

static long budget_ms;
static volatile long sink, is_waiting;

KEEP void burn(void)
{
	while (cpu_ms() < budget_ms)
		BURN(400000);
}

KEEP void descend(int levels)
{
	levels ? descend(levels - 1) : burn();
	NO_TAIL_CALL();
}

KEEP void deep(void)
{
	descend(299);
	NO_TAIL_CALL();
}

KEEP void too_deep(void)
{
	descend(999);
	NO_TAIL_CALL();
}

KEEP void handler(int number)
{
	if (!is_waiting)
		return;
	burn();
	_exit(0);
}

KEEP void interrupted(void)
{
	static char other_stack[1 << 16];

	sigaltstack(&(stack_t){ other_stack, 0, sizeof(other_stack) }, NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
	          NULL);
	ualarm(10000, 10000);
	for (;;)
		is_waiting = 1;
}

KEEP void vdso(void)
{
	struct timespec now;

	while (cpu_ms() < budget_ms)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

#ifdef __x86_64__
static void *volatile *strlen_slot, *real_strlen;

static void release_stub(int number)
{
	*strlen_slot = real_strlen;
}

/* Some CPUs are hardly ever interrupted at a stub's one jump. So for a while it leads to itself. */
static void hold_in_stub(void)
{
	char *stub;
	int distance;

	__asm__("lea strlen@PLT(%%rip), %0" : "=r"(stub));
	memcpy(&distance, stub + 2, sizeof(distance)); /* jmp *distance(%rip) */
	strlen_slot = (void **)(stub + 6 + distance);
	real_strlen = *strlen_slot;
	*strlen_slot = stub;
	signal(SIGVTALRM, release_stub);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 100000 }, NULL);
}
#endif

KEEP void plt(void)
{
	const char *volatile text = "";

#ifdef __x86_64__
	hold_in_stub();
#endif
	while (cpu_ms() < budget_ms)
		for (int i = 0; i < 100000; i++)
			sink += (long)strlen(text);
}

/* These are nearly all prologue and epilogue. */
KEEP void inner(void)
{
	__asm__ volatile("" ::: CALLEE_SAVED_REGISTERS);
}

KEEP void outer(void)
{
	inner();
	__asm__ volatile("" ::: CALLEE_SAVED_REGISTERS);
}

KEEP void edges(void)
{
	while (cpu_ms() < budget_ms)
		for (int i = 0; i < 100000; i++)
			outer();
}

KEEP void realigned(void)
{
	volatile unsigned char aligned[64] __attribute__((aligned(64)));
	volatile unsigned char *varying = alloca(budget_ms % 100 + 1);

	aligned[0] = varying[0] = 0;
	burn();
	sink = aligned[0];
}

KEEP void large(void)
{
	volatile char room[100000];

	room[budget_ms % sizeof(room)] = 1;
	burn();
	sink = room[budget_ms % sizeof(room)] == 1;
}

KEEP int compare(const void *a, const void *b)
{
	BURN(2000);
	return *(const int *)a - *(const int *)b;
}

KEEP void callback(void)
{
	int items[100] = { 0 };

	while (cpu_ms() < budget_ms)
		qsort(items, 100, sizeof(int), compare);
}

KEEP _Noreturn void never_returns(void)
{
	burn();
	_exit(0);
}

/* Its return address is the first byte of whatever follows it. */
KEEP void ends_in_call(void)
{
	never_returns();
}

KEEP void *thread_main(void *argument)
{
	burn();
	NO_TAIL_CALL();
	return NULL;
}

KEEP void thread(void)
{
	pthread_t other;

	pthread_create(&other, NULL, thread_main, NULL);
	pthread_join(other, NULL);
}

KEEP void forked(void)
{
	if (fork() == 0)
		never_returns();
	wait(NULL);
}

#define MODE(function) { #function, function }

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { MODE(deep),         MODE(too_deep), MODE(interrupted), MODE(vdso),
		      MODE(plt),          MODE(edges),    MODE(realigned),   MODE(callback),
		      MODE(ends_in_call), MODE(thread),   MODE(forked),      MODE(large) };

	budget_ms = cpu_ms() + number_argument(argc, argv, 2, 1000);
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
