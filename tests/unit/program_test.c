/* Running a helper program. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/units.h"
#include "os/program.h"
#include "unit.h"

#define AMPLE_NS (120 * NS_PER_S)

static struct error *run_script(char *script, uint64_t time_limit_ns, struct buffer *output)
{
	return program_output((char *[]){ "sh", "-c", script, NULL }, time_limit_ns, 100000,
	                      output);
}

static void output_is_taken_up_to_the_limit(void **state)
{
	auto_buffer struct buffer output = { 0 };

	assert_ok(run_script("cat; echo noise >&2; head -c 100000 /dev/zero", AMPLE_NS, &output));
	assert_int_equal(output.len, 100000);
	assert_fails_with(run_script("head -c 100001 /dev/zero", AMPLE_NS, &output),
	                  "printed over");
}

static void a_program_that_hangs_is_ended(void **state)
{
	auto_buffer struct buffer output = { 0 };

	assert_fails_with(run_script("exec sleep 600 >&-", 50 * NS_PER_MS, &output),
	                  "sh: did not end within 0.05 s");
}

static void a_child_is_killed_at_a_limit_and_not_awaited_after_a_success(void **state)
{
	auto_buffer struct buffer output = { 0 };
	int status = 0;

	assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	assert_ok(run_script("sleep 600 & echo $!", AMPLE_NS, &output));

	pid_t child = (pid_t)strtol(buffer_text(&output), NULL, 10);

	assert_true(child > 0 && !kill(child, SIGTERM) && waitpid(child, &status, 0) == child);
	assert_int_equal(WTERMSIG(status), SIGTERM);

	buffer_truncate(&output, 0);
	assert_fails_with(run_script("sleep 600 & echo $!; exec yes", AMPLE_NS, &output), "over");
	child = (pid_t)strtol(buffer_text(&output), NULL, 10);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(WTERMSIG(status), SIGKILL);
}

static void each_failure_is_named(void **state)
{
	auto_buffer struct buffer output = { 0 };

	assert_fails_with(run_script("exit 3", AMPLE_NS, &output), "exited with 3");
	assert_fails_with(run_script("kill -KILL $$", AMPLE_NS, &output), "signal: Killed");
	assert_fails_with(program_output((char *[]){ "/no/such", NULL }, AMPLE_NS, 1, &output),
	                  "/no/such: not found");
	assert_fails_with(program_output((char *[]){ "/", NULL }, AMPLE_NS, 1, &output),
	                  "cannot be executed");
}

RUN_TESTS(TEST(output_is_taken_up_to_the_limit), TEST(a_program_that_hangs_is_ended),
          TEST(a_child_is_killed_at_a_limit_and_not_awaited_after_a_success),
          TEST(each_failure_is_named))
