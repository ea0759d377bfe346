/* The store of Python and Java code: it stays bounded, and an id never gives another's name. */
#include <stdio.h>

#include "base/budget.h"
#include "base/units.h"
#include "fake_clock.h"
#include "runtime/code_store.h"
#include "unit.h"

static uint64_t slots[CODE_SLOTS];

static struct code_store *new_store(void)
{
	struct code_store *store = code_store_new();

	fake_clock_reset();
	memset(slots, 0, sizeof(slots));
	code_store_use_slots(store, slots);
	return store;
}

/* As the sampler would. Gives the id, or 0 if the store had no room. */
static uint64_t announce(struct code_store *store, uint64_t stamp, uint32_t slot, const char *name)
{
	struct code_event event = { .key = UINT64_C(1) << 63 | stamp << 41, .slot = slot };
	struct buffer own_name = { 0 }, file = { 0 };

	buffer_puts(&own_name, name);
	slots[slot] = event.key;
	return code_store_add(store, &event, code_new(method_new(&own_name, &file)))
	               ? CODE_ID(event.key, slot)
	               : 0;
}

static const char *name_of(struct code_store *store, uint64_t id)
{
	auto_vec method_lines lines = { 0 };

	return code_store_find(store, id, 0, &lines) ? lines.at[0].method->name : "unknown";
}

static void code_that_lost_its_slot_keeps_its_name(void **state)
{
	AUTO(code_store) store = new_store();
	uint64_t first = announce(store, 1, 7, "first"), second = announce(store, 2, 7, "second");

	assert_string_equal(name_of(store, first), "first");
	assert_string_equal(name_of(store, second), "second");
}

static void idle_code_outlives_its_slot_by_one_drain(void **state)
{
	AUTO(code_store) store = new_store();
	uint64_t idle = announce(store, 1, 1, "idle"), busy = announce(store, 1, 2, "busy");
	uint64_t returning = announce(store, 1, 3, "returning");

	fake_clock_advance(301 * NS_PER_S);
	name_of(store, busy);
	code_store_end_drain(store);
	assert_true(!slots[1] && slots[2] && !slots[3]);
	assert_string_equal(name_of(store, idle), "idle");
	announce(store, 1, 3, "returning");
	code_store_end_drain(store);
	assert_string_equal(name_of(store, idle), "unknown");
	assert_string_equal(name_of(store, busy), "busy");
	assert_string_equal(name_of(store, returning), "returning");
}

static void equal_methods_are_kept_once(void **state)
{
	AUTO(code_store) store = new_store();
	auto_free char *name = must_asprintf("%01000d", 0);

	for (uint32_t process = 0; process < 100; process++)
		announce(store, 1, process, name);
	assert_in_range(budget_used(), 1000, 30000);
}

static void a_flood_is_refused_and_then_asked_for_again(void **state)
{
	AUTO(code_store) store = new_store();
	char name[1000];
	uint32_t slot = 0;

	budget_set_limit(MIB);
	do
		snprintf(name, sizeof(name), "%0999u", ++slot);
	while (announce(store, 1, slot, name));
	assert_in_range(slot, 500, 1000);
	assert_string_equal(name_of(store, CODE_ID(slots[slot], slot)), "unknown");
	assert_int_equal(slots[slot], 0);
	for (int drain = 0; drain < 3; drain++) {
		fake_clock_advance(NS_PER_S);
		code_store_end_drain(store);
	}
	assert_int_equal(budget_used(), 0);
	assert_string_equal(name_of(store, announce(store, 1, slot, "later")), "later");
}

RUN_TESTS(TEST(code_that_lost_its_slot_keeps_its_name),
          TEST(idle_code_outlives_its_slot_by_one_drain), TEST(equal_methods_are_kept_once),
          TEST(a_flood_is_refused_and_then_asked_for_again))
