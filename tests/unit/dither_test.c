/* The changes of the period, against a timer and periodic programs that are made up here. */
#include "collect/dither.h"

#include <linux/perf_event.h>
#include <math.h>

#include "base/units.h"
#include "unit.h"

struct outcome {
	uint64_t ticks, early; /* all, and those in the first quarter of the program's loop */
};

static struct event timer_at(uint64_t hz)
{
	return (struct event){ .type = PERF_TYPE_SOFTWARE,
		               .config = PERF_COUNT_SW_CPU_CLOCK,
		               .period = NS_PER_S / hz,
		               .frequency = hz,
		               .per_second = NS_PER_S };
}

/* As in the kernel, a new period starts afresh. The loader is up to `lateness` late each time. */
static struct outcome sample(const struct event *event, uint64_t length, uint64_t loop,
                             uint32_t lateness, uint64_t *seed)
{
	struct dither dither = { 0 };
	struct outcome outcome = { 0 };
	uint64_t phase = random_below(seed, loop);

	for (uint64_t now = 0; now < length;) {
		struct stretch stretch = dither_plan(event, now, random_below(seed, UINT32_MAX));
		uint64_t end = now + stretch.ns + random_below(seed, lateness);

		dither_choose(&dither, event, &stretch);
		assert_true(fabs((double)dither.period / (double)event->period - 1) < 0.021);
		for (uint64_t at = now + dither.period; at <= end && at <= length;
		     at += dither.period) {
			outcome.ticks++;
			outcome.early += (at + phase) % loop < loop / 4;
		}
		now = end;
		assert_true(dither_is_due(&dither, event, now));
		dither_settle(&dither, event->period, now);
	}
	return outcome;
}

static const uint64_t rates[] = { 1, 19, 50, 100, 250, 997, 1000, 4000, 20000 };

static void a_loop_in_step_with_the_rate_gets_its_true_share(void **state)
{
	/* The loop's period, in sixtieths of the timer's. */
	static const uint64_t loops[] = { 60, 30, 20, 15, 6, 120, 180, 240, 40, 90 };
	uint64_t seed = 1;

	for (size_t i = 0; i < 10 * ARRAY_LEN(rates) * ARRAY_LEN(loops); i++) {
		struct event event = timer_at(rates[i % ARRAY_LEN(rates)]);
		uint64_t loop = event.period * loops[i / ARRAY_LEN(rates) % ARRAY_LEN(loops)] / 60;
		struct outcome outcome =
			sample(&event, 3000 * event.period, loop, NS_PER_MS, &seed);

		assert_in_range(100 * outcome.early, 21 * outcome.ticks, 29 * outcome.ticks);
		assert_true(outcome.early > 0);
	}
}

static void the_ticks_match_the_time_however_late_the_loader_is(void **state)
{
	uint64_t seed = 2;

	for (size_t i = 0; i < 50 * ARRAY_LEN(rates); i++) {
		struct event event = timer_at(rates[i % ARRAY_LEN(rates)]);
		uint64_t periods = 10 + random_below(&seed, 100000);
		uint64_t stretch = event.frequency > 200 ? event.frequency * 3 / 4 : 150;
		struct outcome outcome =
			sample(&event, periods * event.period, 1000, 20 * NS_PER_MS, &seed);

		/* It is never further off than one stretch can take it. */
		assert_true(fabs((double)outcome.ticks - (double)periods) <=
		            2 + 0.022 * (double)stretch);
	}
}

static void a_count_of_events_that_the_user_has_given_stays(void **state)
{
	struct event given = { .type = PERF_TYPE_HARDWARE, .period = 1000000, .frequency = 3000 };
	struct event by_rate = given;
	struct stretch stretch = dither_plan(&given, 0, 0);
	struct dither dither = { 0 };

	dither_choose(&dither, &given, &stretch);
	assert_int_equal(dither.period, given.period);
	assert_false(dither_is_due(&dither, &given, 1000 * given.period));

	by_rate.per_second = 3000000000;
	dither_choose(&dither, &by_rate, &stretch);
	assert_in_range(dither.period, 1010000, 1021000);
	assert_true(dither_is_due(&dither, &by_rate, 1000 * given.period));
	/* A CPU that is mostly idle keeps its unfinished period. */
	assert_false(dither_is_due(&dither, &by_rate, given.period / 2));
}

RUN_TESTS(TEST(a_loop_in_step_with_the_rate_gets_its_true_share),
          TEST(the_ticks_match_the_time_however_late_the_loader_is),
          TEST(a_count_of_events_that_the_user_has_given_stays))
