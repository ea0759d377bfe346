/* The limit on the sampler's own time, with a timer and costs that are made up here. */
#include <math.h>

#include "bpf_stand_ins.h"
#include "pace.bpf.h"

#define PERCENT 10
#define PERIOD_NS 200000
#define CHEAP_NS 3000
#define DEAR_NS 180000

struct run {
	struct pace pace;
	__u64 now, spent;
	__u64 ticks[2], weights[2]; /* of the first kind of stack, and of the second */
	__u64 most_shift;
};

/* Each kind of stack runs for `turn` ticks at a time. The timer skips those within a sample. */
static void run_ticks(struct run *run, __u64 ticks, __u64 turn, __u64 first_ns, __u64 second_ns)
{
	__u64 busy_until = 0;

	for (__u64 tick = 0; tick < ticks; tick++, run->now += PERIOD_NS) {
		__u64 kind = tick / turn % 2, cost = kind ? second_ns : first_ns;

		run->ticks[kind]++;
		if (run->now <= busy_until || !is_tick_chosen(&run->pace))
			continue;
		run->weights[kind] += 1ULL << run->pace.shift;
		run->most_shift =
			run->pace.shift > run->most_shift ? run->pace.shift : run->most_shift;
		run->spent += cost;
		run->pace.started_ns = run->now;
		busy_until = run->now + cost;
		pay_for_sample(&run->pace, busy_until, PERIOD_NS, PERCENT);
	}
}

static void cheap_samples_are_all_taken_even_if_one_is_held_up(void **state)
{
	struct run run = { .now = 1 };

	run_ticks(&run, 5000, 1, CHEAP_NS, CHEAP_NS);
	run_ticks(&run, 1, 1, 500000000, 0);
	run_ticks(&run, 5000, 1, CHEAP_NS, CHEAP_NS);
	assert_int_equal(run.most_shift, 0);
	assert_int_equal(run.weights[0] + run.weights[1], 10001);
}

static void any_cost_stays_within_the_limit_and_the_weights_add_up(void **state)
{
	for (__u64 cost = CHEAP_NS; cost <= LONGEST_SAMPLE_NS; cost += cost / 4) {
		struct run run = { .now = 1 };
		const __u64 ticks = 100000;

		run_ticks(&run, ticks, 1, cost, cost);
		assert_in_range(run.spent, 1, run.now * PERCENT / 100 + REVIEW_SPENT_NS + cost);
		/* It gives up no more samples than it must. */
		assert_true(!run.most_shift || run.spent > run.now * PERCENT / 100 * 2 / 5);
		/* The ticks that the timer skips before the first review have no sample. */
		assert_in_range(run.weights[0] + run.weights[1], ticks - 200, ticks + 200);
	}
}

static void dear_stacks_keep_their_share_however_they_alternate_with_cheap_ones(void **state)
{
	for (__u64 turn = 1; turn < 20000; turn += turn / 2 + 1) {
		struct run run = { .now = 1 };

		run_ticks(&run, 1000000, turn, DEAR_NS, CHEAP_NS);
		assert_true(run.most_shift > 0);
		assert_true(fabs((double)run.weights[0] / (double)run.ticks[0] - 1) < 0.02);
		assert_true(fabs((double)run.weights[1] / (double)run.ticks[1] - 1) < 0.02);
		assert_in_range(run.spent, 1, run.now * PERCENT / 100);
	}
}

static void the_full_rate_comes_back(void **state)
{
	struct run run = { .now = 1 };

	run_ticks(&run, 5000, 1, DEAR_NS, DEAR_NS);
	assert_int_equal(run.pace.shift, 4);
	run_ticks(&run, 7000, 1, CHEAP_NS, CHEAP_NS);
	assert_int_equal(run.pace.shift, 0);
}

static void another_event_is_judged_by_the_time_between_its_samples(void **state)
{
	struct pace pace = { 0 };
	__u64 now = 0, spent = 0;

	for (int tick = 0; tick < 200000; tick++) {
		now += 50000;
		if (!is_tick_chosen(&pace))
			continue;
		pace.started_ns = now;
		now += DEAR_NS;
		spent += DEAR_NS;
		pay_for_sample(&pace, now, 0, PERCENT);
	}
	assert_in_range(1000 * spent / now, 40, 10 * PERCENT + 5);
}

RUN_TESTS(TEST(cheap_samples_are_all_taken_even_if_one_is_held_up),
          TEST(any_cost_stays_within_the_limit_and_the_weights_add_up),
          TEST(dear_stacks_keep_their_share_however_they_alternate_with_cheap_ones),
          TEST(the_full_rate_comes_back),
          TEST(another_event_is_judged_by_the_time_between_its_samples))
