/*
 * faults ORDER...: takes exact numbers of page faults, each in a known stack. Recorded with
 * `-e page-faults -c 1`, it gives exactly one sample for each.
 *
 * A program also takes faults that nobody ordered, on first touching its code and its stack. So
 * each order is first rehearsed under the thread name "warm-up". Only the ordered faults are taken
 * under the name "counted".
 *
 * An order is WORD=NUMBER. These take that many faults:
 *   a, b       in hot_a, in hot_b
 *   deep       in hot_a, below `levels` frames of descend
 *   paths      each in a stack of its own
 *   kernel     inside a read system call
 *   signal     in a signal handler, on another stack
 *   thread     in a new thread
 *   forked     in a child process
 *   generated  in anonymous memory, which the perf map names twice and then in an unfinished line
 *   careless   the same, with other data in the frame pointer
 *   together   see take_together
 * These prepare for later ones:
 *   as=NAME    the thread name in place of "counted"
 *   from=PATH  what `kernel` reads in place of /dev/zero
 *   map=OFFSET:PATH   maps the code at that offset for `generated`, and prints its address
 *   levels     for `deep`
 *   crowd, helpers, nudged   see spinners.h
 * After "-" it reads lines of orders from standard input, and answers each line with one. "exit"
 * ends it.
 *
 * It moves to the last CPU. The kernel skips samples on a CPU where a BPF map system call is under
 * way, so the tests keep the recorder on another.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define END_OF_PATH hot_a

#include "generated.h"
#include "paths.h"
#include "pin.h"
#include "spinners.h"

/* Two paths, since they differ in the functions that they pass. */
#define REHEARSALS 2
/* In a guest whose CPUs share one of the host's, a round is so slow that few are undisturbed. */
#define PATIENCE_SECONDS 120

static volatile char *page;
static char counted_name[16] = "counted";
static char source[256] = "/dev/zero";
static long levels;

/* The next use of the page faults. */
static void drop_page(void)
{
	madvise((void *)page, 1, MADV_DONTNEED);
}

/* These only read, and so get the kernel's page of zeros, which never moves. See pin.h. */
KEEP void hot_a(void)
{
	(void)page[0];
}

KEEP void hot_b(void)
{
	(void)page[1];
}

/* Calls `fault` with 0, 1, 2 and so on. Each call must use the page once. */
KEEP void take(long count, void (*fault)(long))
{
	/*
	 * Volatile, or the compiler may copy the loop's body, and one call site would become two.
	 */
	for (volatile long i = -REHEARSALS; i < count; i++) {
		if (i == -REHEARSALS || !i)
			set_name(i ? "warm-up" : counted_name);
		drop_page();
		fault(i < 0 ? -i : i);
	}
	set_name("idle");
}

KEEP void in_a(long i)
{
	hot_a();
	NO_TAIL_CALL();
}

KEEP void in_b(long i)
{
	hot_b();
	NO_TAIL_CALL();
}

KEEP void descend(long left)
{
	left > 1 ? descend(left - 1) : hot_a();
	NO_TAIL_CALL();
}

KEEP void in_deep(long i)
{
	descend(levels);
	NO_TAIL_CALL();
}

KEEP void in_path(long i)
{
	FOLLOW_PATH(i, 0);
}

KEEP void in_kernel(long i)
{
	int fd = open(source, O_RDONLY);

	if (read(fd, (void *)page, 1) != 1)
		exit(1);
	close(fd);
}

KEEP void handler(int number)
{
	hot_a();
	NO_TAIL_CALL();
}

KEEP void in_signal(long i)
{
	static char other_stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
	          NULL);
	raise(SIGUSR1);
	NO_TAIL_CALL();
}

static loop_fn *generated;

KEEP void in_generated(long i)
{
	run_code(generated, 1, page);
	NO_TAIL_CALL();
}

static void generate(bool is_careless)
{
	unsigned long at = (unsigned long)(generated = generate_loop(is_careless));
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "wx");

	if (!map)
		exit(1);
	fprintf(map, "%lx 40 outdated\n%lx 20 generated loop\n%lx 20 unfini", at, at, at);
	fclose(map);
}

static void map_code(const char *place)
{
	char *path;
	long offset = strtol(place, &path, 0), inside = offset % getpagesize();
	int fd = open(path + 1, O_RDONLY);
	char *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_POPULATE, fd,
	                  offset - inside);

	if (code == MAP_FAILED)
		exit(1);
	close(fd);
	generated = (loop_fn *)(code + inside);
	printf("%lx", (unsigned long)generated);
}

KEEP void *thread_main(void *count)
{
	pin_thread(pthread_self()); /* the C library keeps it at the top of the stack */
	take((long)count, in_a);
	NO_TAIL_CALL();
	return NULL;
}

static void take_in_thread(long count)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, thread_main, (void *)count) || pthread_join(thread, NULL))
		exit(1);
}

KEEP void take_in_child(long count)
{
	if (!fork()) {
		pin_program();
		take(count, in_a);
		_exit(0);
	}
	wait(NULL);
	pin_program();
}

/*
 * Takes a fault in each of `count` rounds during which every helper stayed on its CPU. That is
 * known only afterwards, so each round has a thread name of its own, and the good ones are printed.
 */
static void take_together(long count)
{
	static long round;
	char usual_name[sizeof(counted_name)];
	time_t deadline = time(NULL) + PATIENCE_SECONDS;

	memcpy(usual_name, counted_name, sizeof(usual_name));
	while (count) {
		long switches = helpers_count_switches();

		if (time(NULL) > deadline) {
			fprintf(stderr,
			        "faults: too few of %ld rounds were undisturbed; "
			        "this needs a quiet machine\n",
			        round);
			exit(1);
		}
		snprintf(counted_name, sizeof(counted_name), "round%d", (int)round++);
		take(1, in_a);
		if (helpers_count_switches() == switches) {
			printf("%s ", counted_name);
			count--;
		}
	}
	memcpy(counted_name, usual_name, sizeof(usual_name));
}

static bool is_order(const char *order, const char *word)
{
	return !strncmp(order, word, strlen(word)) && order[strlen(word)] == '=';
}

/* False if the order is of another kind. */
static bool change_setting(const char *order, const char *value)
{
	if (is_order(order, "as"))
		snprintf(counted_name, sizeof(counted_name), "%s", value);
	else if (is_order(order, "from"))
		snprintf(source, sizeof(source), "%s", value);
	else if (is_order(order, "map"))
		map_code(value);
	else if (is_order(order, "levels"))
		levels = strtol(value, NULL, 10);
	else
		return false;
	return true;
}

KEEP void obey(const char *order)
{
	static const struct {
		const char *word;
		void (*fault)(long);
		void (*other)(long);
	} orders[] = {
		{ "a", .fault = in_a },
		{ "b", .fault = in_b },
		{ "deep", .fault = in_deep },
		{ "paths", .fault = in_path },
		{ "kernel", .fault = in_kernel },
		{ "signal", .fault = in_signal },
		{ "generated", .fault = in_generated },
		{ "careless", .fault = in_generated },
		{ "thread", .other = take_in_thread },
		{ "forked", .other = take_in_child },
		{ "together", .other = take_together },
		{ "crowd", .other = start_crowd },
		{ "helpers", .other = start_helpers },
		{ "nudged", .other = set_nudged },
	};
	const char *value = order + strcspn(order, "=") + 1;

	if (!strcmp(order, "exit"))
		exit(0);
	if (change_setting(order, value))
		return;
	for (size_t i = 0; i < sizeof(orders) / sizeof(*orders); i++) {
		if (!is_order(order, orders[i].word))
			continue;
		if (orders[i].fault == in_generated && !generated)
			generate(is_order(order, "careless"));
		if (orders[i].fault)
			take(strtol(value, NULL, 10), orders[i].fault);
		else
			orders[i].other(strtol(value, NULL, 10));
		NO_TAIL_CALL();
		return;
	}
	fprintf(stderr, "faults: '%s' is not an order\n", order);
	exit(2);
}

KEEP int faults_main(int argc, char **argv)
{
	char line[256];
	int i = 1;

	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/*
	 * Merged with a neighbour, it could become part of a huge page, which a drop would split.
	 */
	madvise((void *)page, 1, MADV_NOHUGEPAGE);
	pin_program();
	move_to_last_cpu();
	for (; i < argc && strcmp(argv[i], "-") != 0; i++)
		obey(argv[i]);
	while (i < argc && fgets(line, sizeof(line), stdin)) {
		for (char *order = strtok(line, " \n"); order; order = strtok(NULL, " \n"))
			obey(order);
		puts("");
		fflush(stdout);
	}
	return 0;
}

#ifndef AS_LIBRARY
int main(int argc, char **argv)
{
	int status = faults_main(argc, argv);

	NO_TAIL_CALL();
	return status;
}
#endif
