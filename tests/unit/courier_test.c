/* The test plays the sender, at the other end of the courier's channel. */
#include "fleet/courier.h"
#include "fleet/sinks/delivery.h"
#include "os/channel.h"
#include "test_spool.h"

static const struct sink_settings settings = { .values = { "http://127.0.0.1:1" } };
static struct courier courier;
static int sender = -1;
static struct delivery delivery;

/* A new courier, as after a restart. */
static void start_courier(void)
{
	int ends[2];

	if (sender >= 0) {
		close(sender);
		close(courier.channel);
		free(courier.under_way);
	}
	assert_true(channel_open(ends));
	fixture.options.is_sent_to[0] = true;
	courier = (struct courier){ .settings = &settings,
		                    .spool = &fixture.spool,
		                    .channel = ends[0] };
	sender = ends[1];
}

/* Runs the courier. Gives the number of the window that it hands over, or -1. */
static long next_window(void)
{
	auto_close int file = -1;

	courier_run(&courier, &fixture.notes);
	if (!channel_receive(sender, &delivery, sizeof(delivery), &file))
		return -1;
	assert_true(file >= 0);
	return strtol(strrchr(delivery.name, '-') + 1, NULL, 10);
}

static void send_receipt(struct receipt receipt)
{
	assert_true(channel_send(sender, &receipt, sizeof(receipt), -1));
}

static void answer(enum outcome outcome)
{
	send_receipt((struct receipt){ .serial = delivery.serial, .outcome = outcome });
}

/* Fails the delivery under way, and checks that it comes again after half to all of `pause`. */
static void fail_and_expect_pause(uint64_t pause_ns, long window)
{
	answer(OUTCOME_FAILED);
	assert_int_equal(next_window(), -1);
	assert_in_range(courier.retry_at - fake_clock.monotonic, pause_ns / 2, pause_ns);
	fake_clock_advance(courier.retry_at - fake_clock.monotonic - 1);
	assert_int_equal(next_window(), -1);
	fake_clock_advance(1);
	assert_int_equal(next_window(), window);
}

static void windows_go_oldest_first_one_at_a_time_and_once(void **state)
{
	start_courier();
	for (int i = 0; i < 3; i++)
		add_window();
	for (long i = 0; i < 3; i++) {
		assert_int_equal(next_window(), i);
		assert_int_equal(courier_backlog(&courier), 3 - i);
		assert_int_equal(next_window(), -1);
		answer(OUTCOME_DONE);
	}
	assert_int_equal(next_window(), -1);
	assert_int_equal(courier.delivered, 3);
	reopen_spool();
	start_courier();
	assert_int_equal(next_window(), -1);
}

static void the_pause_doubles_up_to_30_s_and_a_success_resets_it(void **state)
{
	static const uint64_t pauses_ms[] = { 500, 1000, 2000, 4000, 8000, 16000, 30000, 30000 };

	start_courier();
	add_window();
	add_window();
	assert_int_equal(next_window(), 0);
	for (size_t i = 0; i < ARRAY_LEN(pauses_ms); i++)
		fail_and_expect_pause(pauses_ms[i] * NS_PER_MS, 0);
	assert_int_equal(courier.failures, ARRAY_LEN(pauses_ms));
	answer(OUTCOME_DONE);
	assert_int_equal(next_window(), 1);
	assert_true(was_noted("push works again"));
	fail_and_expect_pause(500 * NS_PER_MS, 1);
}

static void a_window_resumes_after_its_last_part_even_across_a_restart(void **state)
{
	start_courier();
	add_window();
	assert_int_equal(next_window(), 0);
	send_receipt((struct receipt){ .serial = delivery.serial,
	                               .outcome = OUTCOME_PART_DONE,
	                               .parts_done = 2,
	                               .rejected = 1,
	                               .rejected_samples = 40 });
	fail_and_expect_pause(500 * NS_PER_MS, 0);
	assert_int_equal(delivery.parts_done, 2);
	assert_int_equal(courier.rejected_samples, 40);
	assert_true(was_noted("dropped 40 samples"));
	reopen_spool();
	start_courier();
	assert_int_equal(next_window(), 0);
	assert_int_equal(delivery.parts_done, 2);
}

static void a_stale_receipt_is_ignored_and_a_crash_is_a_failure(void **state)
{
	start_courier();
	add_window();
	assert_int_equal(next_window(), 0);
	delivery.serial = ANY_DELIVERY;
	fail_and_expect_pause(500 * NS_PER_MS, 0);
	delivery.serial--;
	answer(OUTCOME_DONE);
	assert_int_equal(next_window(), -1);
	assert_int_equal(courier_backlog(&courier), 1);
}

static void a_window_that_someone_deleted_holds_up_nothing(void **state)
{
	start_courier();
	add_window();
	add_window();
	assert_int_equal(unlinkat(fixture.spool.folder, fixture.spool.files.at[0].name, 0), 0);
	assert_int_equal(next_window(), 1);
	assert_int_equal(courier.failures, 0);
}

RUN_TESTS(SPOOL_TEST(windows_go_oldest_first_one_at_a_time_and_once),
          SPOOL_TEST(the_pause_doubles_up_to_30_s_and_a_success_resets_it),
          SPOOL_TEST(a_window_resumes_after_its_last_part_even_across_a_restart),
          SPOOL_TEST(a_stale_receipt_is_ignored_and_a_crash_is_a_failure),
          SPOOL_TEST(a_window_that_someone_deleted_holds_up_nothing))
