/*
 * detours KIND COUNT: takes so many page faults, as faults.c does, in a stack that has a return
 * address which no plain call put there. The kinds are listed at the end.
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <ucontext.h>

#define AS_LIBRARY
#include "faults.c" /* NOLINT(bugprone-suspicious-include) */

#define FIBER_STACK_SIZE (2 * PINNED_STACK_SIZE)

static long count;

static void require(bool holds, const char *step)
{
	if (holds)
		return;
	perror(step);
	exit(1);
}

static bool drops_entry;

KEEP void fiber_main(void)
{
	char *entry = __builtin_return_address(0);

	if (drops_entry)
		madvise(entry - (uintptr_t)entry % getpagesize(), 1, MADV_DONTNEED);
	take(count, in_a);
	_exit(0);
}

static char *new_stack(void)
{
	char *stack = mmap(NULL, FIBER_STACK_SIZE, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(stack != MAP_FAILED, "map a stack");
	pin((uintptr_t)stack, (uintptr_t)stack + FIBER_STACK_SIZE, PROT_READ | PROT_WRITE);
	return stack;
}

static void in_context(void)
{
	static ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = new_stack(), .ss_size = FIBER_STACK_SIZE };
	makecontext(&context, fiber_main, 0);
	setcontext(&context);
}

/* The code that the fiber returns to has not run, so its page need not be in memory. */
static void in_context_without_page(void)
{
	drops_entry = true;
	in_context();
}

/* Goes to fiber_main on that stack, as if it had been called from return_address. */
void start_fiber(char *top, void (*return_address)(void));
/* As in Boost.Context, it follows a jump, and has no rule. */
void fiber_finish(void);

#ifdef __aarch64__
__asm__(".text; .type start_fiber, %function; start_fiber:\n"
        "mov sp, x0; mov x29, #0; mov x30, x1; b fiber_main\n"
        ".size start_fiber, . - start_fiber\n"
        ".type fiber_finish, %function; fiber_finish: brk #0; .size fiber_finish, 4\n");
#else
__asm__(".text; .type start_fiber, @function; start_fiber:\n"
        "mov %rdi, %rsp; xor %ebp, %ebp; push %rsi; lea fiber_main(%rip), %rax; jmp *%rax\n"
        ".size start_fiber, . - start_fiber\n"
        ".type fiber_finish, @function; fiber_finish: hlt; .size fiber_finish, 1\n");
#endif

static void in_fiber(void)
{
	start_fiber(new_stack() + FIBER_STACK_SIZE, fiber_finish);
}

static void in_fiber_from_null(void)
{
	start_fiber(new_stack() + FIBER_STACK_SIZE, NULL);
}

/* The probe is on this thread alone, and lasts as long as it. */
static void probe_return(void *function)
{
	FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
	char line[16];
	Dl_info program;

	require(type && fgets(line, sizeof(line), type), "read the type of uprobe events");
	fclose(type);
	require(dladdr(function, &program), "find the program");

	const ElfW(Phdr) *segment = (const ElfW(Phdr) *)getauxval(AT_PHDR);
	uintptr_t address = (uintptr_t)function - (uintptr_t)program.dli_fbase;

	while (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_filesz)
		segment++;

	struct perf_event_attr event = { .size = sizeof(event),
		                         .type = strtol(line, NULL, 10),
		                         .config = 1, /* at the return */
		                         .uprobe_path = (uintptr_t)"/proc/self/exe",
		                         .probe_offset =
		                                 address - segment->p_vaddr + segment->p_offset };

	require(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0, "open a uretprobe");
}

KEEP void probed_inner(void)
{
	take(count, in_a);
	NO_TAIL_CALL();
}

KEEP void probed_jumper(void)
{
	probed_inner();
}

KEEP void probed_outer(int times)
{
	times ? probed_outer(times - 1) : probed_jumper();
	NO_TAIL_CALL();
}

KEEP void under_uretprobes(void)
{
	probe_return(probed_outer);
	probe_return(probed_jumper);
	probe_return(probed_inner);
	probed_outer(2);
	NO_TAIL_CALL();
}

#ifdef __x86_64__
/* Two frames of an interpreter, each of which pushes its return address and jumps to the next. */
#define INTERPRETED_CALL                                                                           \
	0x55, 0x48, 0x89, 0xe5,                     /* push %rbp; mov %rsp, %rbp */                \
		0x48, 0x8d, 0x05, 0x08, 0, 0, 0,    /* lea 1f(%rip), %rax */                       \
		0x50, 0x90, 0x90, 0x90, 0x90, 0x90, /* push %rax */                                \
		0xeb, 0x02, 0xc9, 0xc3              /* jmp 2f; 1: leave; ret; 2: */
#define WRITE_TO_PAGE 0x88, 0x06                    /* mov %al, (%rsi) */

static void take_in_code(const void *code, size_t size)
{
	generated = (loop_fn *)copy_to_code(code, size);
	pin((uintptr_t)generated, (uintptr_t)generated + size, PROT_READ | PROT_EXEC);
	take(count, in_generated);
}

static void under_interpreter(void)
{
	static const unsigned char code[] = { INTERPRETED_CALL,
		                              INTERPRETED_CALL,
		                              0x55,
		                              0x48,
		                              0x89,
		                              0xe5, /* push %rbp; mov %rsp, %rbp */
		                              WRITE_TO_PAGE,
		                              0xc9,
		                              0xc3 };

	take_in_code(code, sizeof(code));
}

/* The last function saves the frame pointer and sets none, as HotSpot's compiled methods do. */
static void under_interpreter_frameless(void)
{
	static const unsigned char code[] = {
		INTERPRETED_CALL, INTERPRETED_CALL, 0x55, WRITE_TO_PAGE, 0x5d, 0xc3
	};

	take_in_code(code, sizeof(code));
}

/* It pushes `word` where its rule has the return address, and reads the byte. */
void misdescribed(void (*word)(void), volatile char *byte);
__asm__(".text; .type misdescribed, @function; misdescribed: .cfi_startproc\n"
        "push %rdi; .cfi_def_cfa_offset 16; push %rdi; push %rdi\n"
        "mov (%rsi), %al; add $24, %rsp; .cfi_def_cfa_offset 8; ret\n"
        ".cfi_endproc; .size misdescribed, . - misdescribed\n");

static void (*pushed)(void);

KEEP void in_misdescribed(long i)
{
	misdescribed(pushed, page);
	NO_TAIL_CALL();
}

static void take_misdescribed(void)
{
	take(count, in_misdescribed);
}

static void (*job)(void);

static void *job_in_thread(void *unused)
{
	job();
	return NULL;
}

static void job_in_handler(int signal)
{
	job();
}

/* Runs it three times: on the main stack, on a thread's, and on a signal stack. */
static void on_own_stacks(void (*function)(void))
{
	pthread_attr_t attributes;
	pthread_t thread;

	job = function;
	job();
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, new_stack(), FIBER_STACK_SIZE);
	require(!pthread_create(&thread, &attributes, job_in_thread, NULL), "start a thread");
	pthread_join(thread, NULL);
	sigaltstack(&(stack_t){ .ss_sp = new_stack(), .ss_size = FIBER_STACK_SIZE }, NULL);
	sigaction(SIGUSR1,
	          &(struct sigaction){ .sa_handler = job_in_handler, .sa_flags = SA_ONSTACK },
	          NULL);
	raise(SIGUSR1);
}

static void under_pushed_zero(void)
{
	on_own_stacks(take_misdescribed);
}

static void under_pushed_function(void)
{
	pushed = hot_b;
	on_own_stacks(take_misdescribed);
}

/* It keeps no frame pointer, and has 0 in that register while it calls hot_a. */
void with_zero_in_fp(long i);
__asm__(".text; .type with_zero_in_fp, @function; with_zero_in_fp:\n"
        "push %rbp; xor %ebp, %ebp; call hot_a; pop %rbp; ret\n"
        ".size with_zero_in_fp, . - with_zero_in_fp\n");

/* Its frame is larger than those of a C library before main. */
static void take_with_zero_in_fp(void)
{
	volatile char room[1024];

	room[count % sizeof(room)] = 0;
	take(count, with_zero_in_fp);
	NO_TAIL_CALL();
}

static void under_zero_in_fp(void)
{
	on_own_stacks(take_with_zero_in_fp);
}

/* The system call is its last instruction, and the next belongs to another function. */
long ends_in_system_call(long first, volatile char *second, long third, long number);
__asm__(".text; .type ends_in_system_call, @function; ends_in_system_call: .cfi_startproc\n"
        "mov %rcx, %rax; syscall\n"
        ".cfi_endproc; .size ends_in_system_call, . - ends_in_system_call\n"
        ".type what_follows, @function; what_follows: .cfi_startproc; ret\n"
        ".cfi_endproc; .size what_follows, 1\n");

KEEP void in_system_call(long i)
{
	require(ends_in_system_call(CLOCK_MONOTONIC, page, 0, SYS_clock_getres) == 0,
	        "system call");
}

/* Under FRED a system call leaves rcx as it was. Here a tracer changes it as each call begins. */
static void as_under_fred(void)
{
	struct user_regs_struct registers;
	pid_t child = fork();
	int status;

	if (!child) {
		pin_program();
		require(!ptrace(PTRACE_TRACEME, 0, NULL, NULL), "ask to be traced");
		raise(SIGSTOP);
		take(count, in_system_call);
		_exit(0);
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		ptrace(PTRACE_GETREGS, child, NULL, &registers);
		registers.rcx = 0;
		ptrace(PTRACE_SETREGS, child, NULL, &registers);
		ptrace(PTRACE_SYSCALL, child, NULL, NULL);
	}
	exit(status != 0);
}
#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} kinds[] = {
		{ "context", in_context },
		{ "absent", in_context_without_page },
		{ "fiber", in_fiber },
		{ "null", in_fiber_from_null },
		{ "uretprobes", under_uretprobes },
#ifdef __x86_64__
		{ "interpreter", under_interpreter },
		{ "frameless", under_interpreter_frameless },
		{ "pushed-zero", under_pushed_zero },
		{ "pushed-function", under_pushed_function },
		{ "zero-fp", under_zero_in_fp },
		{ "fred", as_under_fred },
#endif
	};

	count = number_argument(argc, argv, 2, 1);
	faults_main(1, argv);
	for (size_t i = 0; argc > 1 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		kinds[i].run();
		return 0;
	}
	return 2;
}
