/*
 * A name can refer back to its own parts, so a few hundred bytes can spell terabytes, or keep
 * libiberty searching for years without a word. Its callback interface holds no lock and no memory,
 * so it can be left at any point: when the text is too long, or a timer says so.
 */
#include "binary/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "base/units.h"

#define MAX_PLAIN_LENGTH (64 * KIB)
#define MAX_CPU_TIME_NS (50 * NS_PER_MS)
#define OPTIONS (DMGL_AUTO | DMGL_ANSI)

struct attempt {
	sigjmp_buf way_out;
	size_t length;
	char text[MAX_PLAIN_LENGTH + 1];
};

static _Thread_local struct attempt *volatile under_way;

static void give_up(int signal_number)
{
	if (under_way)
		siglongjmp(take(under_way)->way_out, 1);
}

static void add_text(const char *text, size_t length, void *context)
{
	struct attempt *attempt = context;

	if (length > MAX_PLAIN_LENGTH - attempt->length)
		give_up(0);
	memcpy(attempt->text + attempt->length, text, length);
	attempt->length += length;
}

/* Rust first, since its older names are valid C++ too. */
static bool spell(struct attempt *attempt, const char *name)
{
	attempt->length = 0;
	if (rust_demangle_callback(name, OPTIONS, add_text, attempt))
		return true;
	attempt->length = 0;
	return cplus_demangle_v3_callback(name, OPTIONS, add_text, attempt);
}

static bool spell_in_time(struct attempt *attempt, const char *name, timer_t timer)
{
	if (sigsetjmp(attempt->way_out, false))
		return false;
	under_way = attempt;
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = MAX_CPU_TIME_NS }, NULL);

	bool is_spelled = spell(attempt, name);

	under_way = NULL;
	return is_spelled;
}

char *demangle(const char *name)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
	struct attempt attempt;
	sigset_t wanted, before;
	timer_t timer;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R' && name[1] != 'G'))
		return must_strdup(name);
	event._sigev_un._tid = gettid();
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
		return must_strdup(name);
	sigaction(SIGVTALRM, &(struct sigaction){ .sa_handler = give_up }, NULL);
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &wanted, &before);

	bool is_spelled = spell_in_time(&attempt, name, timer);

	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return is_spelled ? must_asprintf("%.*s", (int)attempt.length, attempt.text)
	                  : must_strdup(name);
}
