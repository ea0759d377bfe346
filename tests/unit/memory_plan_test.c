/* How the agent divides its memory. */
#include "base/passing_fault.h"
#include "base/units.h"
#include "fleet/memory_plan.h"
#include "unit.h"

static struct memory_plan plan;

static void start_with(uint64_t limit, struct notes *notes)
{
	charge_set(&plan.profiles, 0);
	memory_plan_start(&plan,
	                  &(struct collector_options){ .memory_limit = limit, .map_size = MIB },
	                  notes);
}

static void names_cannot_crowd_out_profiles(void **state)
{
	struct charge names = { 0 }, more = { 0 };

	start_with(256 * MIB, NULL);
	memory_plan_update(&plan, 0, 0);
	assert_true(charge_await(&names, budget_room()));
	assert_false(charge_await(&more, 1));
	assert_non_null(strstr(passing_fault_take(), "--memory-limit"));
	assert_in_range(memory_plan_update(&plan, GIB, 0), 16 * MIB, 17 * MIB);
	assert_in_range(memory_plan_update(&plan, GIB, 4), 8 * MIB, 9 * MIB);
	charge_set(&names, 0);
}

static void profiles_take_free_room_and_give_it_back(void **state)
{
	start_with(256 * MIB, NULL);
	assert_in_range(memory_plan_update(&plan, GIB, 0), 32 * MIB, 56 * MIB);
	assert_int_equal(budget_used(), 256 * MIB);
	memory_plan_update(&plan, MIB, 0);
	assert_int_equal(plan.profiles.bytes, 64 * MIB);
}

static void a_limit_too_low_to_run_in_still_bounds_the_profiles(void **state)
{
	struct notes notes = { 0 };

	start_with(400 * KIB, &notes);
	assert_int_equal(memory_plan_update(&plan, 0, 0), 400 * KIB);
	assert_int_equal(budget_limit(), 66 * MIB);
	assert_int_equal(notes.lines.len, 1);
	notes_free(&notes);
}

RUN_TESTS(TEST(names_cannot_crowd_out_profiles), TEST(profiles_take_free_room_and_give_it_back),
          TEST(a_limit_too_low_to_run_in_still_bounds_the_profiles))
