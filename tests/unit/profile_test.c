#include "profile/capture/capture.h"
#include "profile/memory_limit.h"
#include "profile/query/canonical.h"
#include "profile/query/merge.h"
#include "profile/shorten.h"
#include "random_profile.h"

static void merging_in_any_order_gives_the_same_stacks(void **state)
{
	for (uint64_t seed = 1; seed <= 10; seed++) {
		AUTO(profile) forward = random_profile(seed, 50, 1000);
		AUTO(profile) middle = random_profile(seed + 100, 70, 4000);
		AUTO(profile) backward = random_profile(seed + 200, 30, 2000);
		AUTO(profile) first = random_profile(seed, 50, 1000);

		assert_ok(profile_merge(forward, middle, NULL));
		assert_ok(profile_merge(forward, backward, NULL));
		assert_ok(profile_merge(backward, middle, NULL));
		assert_ok(profile_merge(backward, first, NULL));
		assert_same_stacks(forward, backward);
		assert_int_equal(profile_totals(forward).samples, forward->recording.taken);
		assert_int_equal(profile_totals(forward).lost, profile_totals(backward).lost);
	}
}

/* Sums the parts of a seed in a random order, and into two partial sums at random. */
static void encode_shuffled_sum(uint64_t seed, uint64_t shuffle, struct buffer *out)
{
	uint32_t order[] = { 0, 1, 2, 3, 4 };
	AUTO(profile) sum = profile_new();
	AUTO(profile) aside = profile_new();

	for (uint32_t left = ARRAY_LEN(order); left; left--) {
		uint32_t *chosen = &order[random_below(&shuffle, left)];
		AUTO(profile) part = random_profile(10 * seed + *chosen, 30, 1000 << *chosen % 2);

		add_random_extras(part, 10 * seed + *chosen);
		assert_ok(profile_merge(left == 1 || random_below(&shuffle, 2) ? aside : sum, part,
		                        NULL));
		*chosen = order[left - 1];
	}
	assert_ok(profile_merge(sum, aside, NULL));

	AUTO(profile) ordered = profile_canonical(sum);

	capture_encode(ordered, out);
}

static void merging_in_any_order_and_grouping_gives_the_same_bytes(void **state)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		auto_buffer struct buffer one = { 0 };
		auto_buffer struct buffer other = { 0 };

		encode_shuffled_sum(seed, seed, &one);
		encode_shuffled_sum(seed, seed + 100, &other);
		assert_int_equal(one.len, other.len);
		assert_memory_equal(one.data, other.data, one.len);
	}
}

static double total_weight(const struct profile *profile)
{
	double weight = 0;

	vec_each (sample, &profile->samples)
		weight += sample_weight(profile, sample, false);
	return weight;
}

static void a_slower_rate_weighs_more(void **state)
{
	AUTO(profile) fast = random_profile(1, 40, 1000);
	AUTO(profile) slow = random_profile(1, 40, 10000);
	uint64_t each = fast->recording.taken;

	assert_ok(profile_merge(slow, fast, NULL));
	assert_int_equal(slow->recording.period, 1000);
	assert_int_equal(total_weight(slow), 11 * each);
}

/* A checksum of how many samples each pair of leaf and caller has, and of their sums. */
static uint64_t sum_by_leaf_and_caller(const struct profile *profile)
{
	uint64_t sum = 0;

	vec_each (sample, &profile->samples) {
		struct node leaf = profile->nodes.at[sample->node];
		uint64_t pair =
			(uint64_t)leaf.location << 32 | profile->nodes.at[leaf.caller].location;

		sum += pair * pair * (sample->sums.count + sample->sums.real_time);
	}
	return sum;
}

static uint64_t count_hot_and_whole(const struct profile *profile)
{
	uint64_t count = 0;

	vec_each (sample, &profile->samples)
		count += sample->cut == CUT_NONE && sample->sums.count > 80;
	return count;
}

static void shortening_takes_the_coldest_and_keeps_leaf_caller_and_totals(void **state)
{
	AUTO(profile) profile = random_profile(5, 5000, 1000);
	uint64_t before = sum_by_leaf_and_caller(profile);
	size_t limit = profile_bytes(profile) * 9 / 10;
	uint64_t hot_before = count_hot_and_whole(profile);

	assert_true(profile_shorten(profile, limit));
	assert_in_range(profile_bytes(profile), 1, limit);
	assert_int_equal(sum_by_leaf_and_caller(profile), before);
	assert_true(profile_totals(profile).cut[CUT_MEMORY_LIMIT] > 0);
	assert_int_equal(count_hot_and_whole(profile), hot_before);

	assert_false(profile_shorten(profile, 1));
	assert_int_equal(sum_by_leaf_and_caller(profile), before);
	assert_int_equal(profile->contexts.len, 2); /* the process ids went last */
}

/* 2,000 traced ranges, each seen in 10 processes, and one branch record. */
static struct profile *profile_with_traces(void)
{
	struct profile *profile = profile_new();

	for (uint32_t pid = 1; pid <= 10; pid++) {
		uint32_t context = table_intern(&profile->contexts, { .period = 1, .pid = pid });

		for (uint32_t to = 0; to < 2000; to++)
			profile_add_edge(profile, (struct edge){ .context = context,
			                                         .kind = EDGE_TRACED_RANGE,
			                                         .to = to,
			                                         .count = 1 });
	}
	profile_add_edge(profile, (struct edge){ .kind = EDGE_BRANCH, .count = 1 });
	return profile;
}

static void at_the_memory_limit_traces_are_pooled_and_then_dropped(void **state)
{
	AUTO(profile) profile = profile_with_traces();
	struct notes notes = { 0 };

	profile_enforce_limit(profile, profile_bytes(profile) / 2, &notes);
	assert_int_equal(profile_count_edges(profile, true), 2000);
	vec_each (edge, &profile->edges) {
		assert_int_equal(edge->count, edge_is_traced(edge) ? 10 : 1);
		assert_int_equal(profile->contexts.at[edge->context].pid, !edge_is_traced(edge));
	}
	profile_enforce_limit(profile, profile_bytes(profile) / 2, &notes);
	assert_int_equal(profile->edges.len, 1);
	assert_int_equal(profile->recording.edges_lost, 20000);
	assert_int_equal(notes.lines.len, 2);
	notes_free(&notes);
}

RUN_TESTS(TEST(at_the_memory_limit_traces_are_pooled_and_then_dropped),
          TEST(merging_in_any_order_gives_the_same_stacks),
          TEST(merging_in_any_order_and_grouping_gives_the_same_bytes),
          TEST(a_slower_rate_weighs_more),
          TEST(shortening_takes_the_coldest_and_keeps_leaf_caller_and_totals))
