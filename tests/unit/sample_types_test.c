/* The builder, and samples of other types than the event's. */
#include "profile/builder.h"
#include "profile/capture/capture.h"
#include "profile/query/canonical.h"
#include "profile/query/merge.h"
#include "profile/shorten.h"
#include "random_profile.h"

#define PERIOD 1000

/* Always the same stack. A name of NULL is the event's type. */
static void add(struct profile *profile, const char *name, uint64_t count, uint64_t value)
{
	uint64_t seed = 1;
	uint32_t locations[5];
	struct counted_stack stack = {
		.context =
			builder_add_context(profile, &(struct sampled_thread){ .period = PERIOD }),
		.locations = locations,
		.depth = ARRAY_LEN(locations),
		.sums = { .count = count, .value = value },
	};

	for (size_t i = 0; i < ARRAY_LEN(locations); i++)
		locations[i] = random_location(profile, &seed);
	if (name)
		assert_ok(builder_add_type(profile, name, "nanoseconds", &stack.type));
	builder_add_stack(profile, &stack);
}

static void assert_sums(const struct profile *profile, const char *name, uint64_t count,
                        uint64_t value)
{
	struct sums sums = { 0 };

	vec_each (sample, &profile->samples)
		if (sample->type == EVENT_SAMPLE_TYPE
		            ? !name
		            : name && !strcmp(name,
		                              profile_text(
						      profile,
						      profile->sample_types.at[sample->type].name)))
			sums_add(&sums, &sample->sums);
	assert_int_equal(sums.count, count);
	assert_int_equal(sums.value, value);
}

/* Its types have the indexes of the order in which they are named. */
static struct profile *with_types(const char *first, const char *second)
{
	struct profile *profile = random_profile(1, 0, PERIOD);

	add(profile, first, 1, 500);
	add(profile, second, 2, 70);
	add(profile, NULL, 3, 0);
	add(profile, first, 1, 1);
	return profile;
}

static void one_stack_keeps_its_types_apart_in_a_file_and_when_shortened(void **state)
{
	AUTO(profile) profile = with_types("sleep", "io");
	AUTO(profile) decoded = NULL;
	auto_buffer struct buffer bytes = { 0 };

	capture_encode(profile, &bytes);
	assert_ok(capture_decode(bytes.data, bytes.len, &decoded));
	profile_shorten(decoded, 1);
	assert_int_equal(decoded->samples.len, 3);
	assert_sums(decoded, "sleep", 2, 501);
	assert_sums(decoded, "io", 2, 70);
	assert_sums(decoded, NULL, 3, 3 * PERIOD);
	assert_int_equal(profile_totals(decoded).samples, 3);
}

static void encode_sum(const char *first, const char *second, struct buffer *out)
{
	AUTO(profile) sum = with_types(first, second);
	AUTO(profile) more = with_types(second, first);

	assert_ok(profile_merge(sum, more, NULL));
	assert_sums(sum, "sleep", 4, 571);
	assert_sums(sum, "io", 4, 571);
	assert_sums(sum, NULL, 6, 6 * PERIOD);

	AUTO(profile) ordered = profile_canonical(sum);

	capture_encode(ordered, out);
}

static void a_merge_matches_types_by_name_and_gives_the_same_bytes_in_any_order(void **state)
{
	auto_buffer struct buffer one = { 0 };
	auto_buffer struct buffer other = { 0 };

	encode_sum("sleep", "io", &one);
	encode_sum("io", "sleep", &other);
	assert_int_equal(one.len, other.len);
	assert_memory_equal(one.data, other.data, one.len);
}

static void there_is_a_limit_on_types(void **state)
{
	AUTO(profile) profile = random_profile(1, 0, PERIOD);
	AUTO(profile) more = with_types("sleep", "io");

	for (int i = 1; i < MAX_SAMPLE_TYPES; i++) {
		auto_free char *name = must_asprintf("type%d", i);

		add(profile, name, 1, 1);
	}
	add(profile, "type1", 1, 1);
	assert_fails_with(profile_merge(profile, more, NULL), "over 256 types");
}

static void a_stack_that_is_too_deep_keeps_its_innermost_frames(void **state)
{
	static uint32_t locations[MAX_STACK_DEPTH + 1];
	AUTO(profile) profile = random_profile(1, 0, PERIOD);
	struct counted_stack stack = { .context = builder_add_context(
					       profile,
					       &(struct sampled_thread){ .period = PERIOD }),
		                       .locations = locations,
		                       .sums.count = 1 };
	uint32_t binary = profile_add_local(profile, "made", "/bin/made", 0);

	for (uint32_t i = 0; i < ARRAY_LEN(locations); i++)
		locations[i] = table_intern(&profile->locations, { .offset = i, .binary = binary });
	for (stack.depth = MAX_STACK_DEPTH; stack.depth <= ARRAY_LEN(locations); stack.depth++)
		builder_add_stack(profile, &stack);
	assert_int_equal(profile->nodes.len, 1 + MAX_STACK_DEPTH);
	assert_int_equal(profile_totals(profile).cut[CUT_NONE], 1);
	assert_int_equal(profile_totals(profile).cut[CUT_DEPTH], 1);
	assert_int_equal(profile_leaf(profile, &profile->samples.at[1])->offset, 0);
}

RUN_TESTS(TEST(one_stack_keeps_its_types_apart_in_a_file_and_when_shortened),
          TEST(a_merge_matches_types_by_name_and_gives_the_same_bytes_in_any_order),
          TEST(there_is_a_limit_on_types),
          TEST(a_stack_that_is_too_deep_keeps_its_innermost_frames))
