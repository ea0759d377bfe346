#include "profile/capture/body.h"
#include "profile/capture/capture.h"
#include "profile/capture/column.h"
#include "profile/query/merge.h"
#include "random_profile.h"

static struct error *try_decode(const struct buffer *bytes, size_t size)
{
	AUTO(profile) profile = NULL;

	return capture_decode(bytes->data, size, &profile);
}

static struct error *try_body(const struct buffer *body)
{
	AUTO(profile) profile = profile_new();
	AUTO(profile) unindexed = profile_new();
	AUTO(profile) sum = profile_new();

	profile_free(capture_body_decode_head(cursor_over(body->data, body->len), CAPTURE_VERSION));
	if (!failed(capture_body_decode(cursor_over(body->data, body->len), CAPTURE_VERSION,
	                                FOR_SUMMING, unindexed)))
		error_free(profile_merge(sum, unindexed, NULL));
	TRY(capture_body_decode(cursor_over(body->data, body->len), CAPTURE_VERSION, FOR_ANY_USE,
	                        profile));
	/* What was accepted must be safe to use. */
	free(folded_text(profile));
	return NULL;
}

#define assert_same_rows(a, b, table)                                                              \
	do {                                                                                       \
		assert_int_equal((a)->table.len, (b)->table.len);                                  \
		assert_memory_equal((a)->table.at, (b)->table.at,                                  \
		                    (a)->table.len * sizeof(*(a)->table.at));                      \
	} while (0)

/* A file numbers its strings anew. This gives the decoded rows the original's numbers. */
static void number_strings_as(struct profile *decoded, const struct profile *original)
{
	each_section (section) {
		struct table rows = section_rows(section, decoded);

		for (const struct column *column = section->columns; column->size; column++) {
			for (size_t i = section->first_row;
			     column->refers_to == TAG_STRINGS && i < rows.len; i++) {
				char *field =
					(char *)rows.rows + i * rows.row_size + column->offset;
				uint32_t number;

				memcpy(&number, field, sizeof(number));
				number = strings_find(&original->strings,
				                      profile_text(decoded, number));
				memcpy(field, &number, sizeof(number));
			}
		}
	}
}

static void a_profile_comes_back_the_same(void **state)
{
	for (uint64_t seed = 1; seed <= 30; seed++) {
		AUTO(profile) original = random_profile(seed, seed * 20, 1000 + seed);
		AUTO(profile) decoded = NULL;
		auto_buffer struct buffer bytes = { 0 };

		add_random_extras(original, seed);
		capture_encode(original, &bytes);
		assert_ok(capture_decode(bytes.data, bytes.len, &decoded));
		assert_same_stacks(original, decoded);
		number_strings_as(decoded, original);
		assert_int_equal(decoded->recording.start_ns, original->recording.start_ns);
		assert_same_rows(decoded, original, losses);
		assert_same_rows(decoded, original, segments);
		assert_same_rows(decoded, original, sites);
		assert_same_rows(decoded, original, locations);
		assert_same_rows(decoded, original, contexts);
		assert_same_rows(decoded, original, samples);
		assert_same_rows(decoded, original, edges);
		assert_same_rows(decoded, original, windows);
		assert_same_rows(decoded, original, tracks);
		assert_same_rows(decoded, original, steps);
	}
}

static void the_head_comes_whole_from_the_first_bytes_or_not_at_all(void **state)
{
	AUTO(profile) original = random_profile(1, 30, 1000);
	auto_buffer struct buffer body = { 0 };
	size_t needed = 0;

	add_random_extras(original, 1);
	/* The last of the profile's strings, which the file must put among its first. */
	original->contexts.at[0].labels = profile_string(original, "service=db\n");
	capture_body_encode(original, &body);
	for (size_t size = 0; size <= body.len; size++) {
		AUTO(profile)
		head = capture_body_decode_head(cursor_over(body.data, size), CAPTURE_VERSION);

		needed += !head;
		if (!head)
			continue;
		number_strings_as(head, original);
		assert_memory_equal(&head->recording, &original->recording,
		                    sizeof(head->recording));
		assert_int_equal(head->binaries.len, original->binaries.len);
		for (uint32_t i = 0; i < head->binaries.len; i++)
			assert_int_equal(head->binaries.at[i].id, original->binaries.at[i].id);
		assert_same_rows(head, original, contexts);
		assert_same_rows(head, original, tracks);
		assert_same_rows(head, original, windows);
	}
	assert_int_equal(needed, (char *)memmem(body.data, body.len, "service=db", 10) - body.data +
	                                 sizeof("service=db\n"));
}

static void any_changed_byte_or_cut_is_noticed(void **state)
{
	AUTO(profile) profile = random_profile(1, 20, 1000);
	auto_buffer struct buffer bytes = { 0 };

	capture_encode(profile, &bytes);
	for (size_t i = 0; i < bytes.len; i++) {
		assert_true(failed(try_decode(&bytes, i)));
		bytes.data[i] ^= 0x10;
		assert_true(failed(try_decode(&bytes, bytes.len)));
		bytes.data[i] ^= 0x10;
	}
	assert_ok(try_decode(&bytes, bytes.len));
	bytes.data[8] = CAPTURE_VERSION + 1;
	assert_fails_with(try_decode(&bytes, bytes.len), "use a newer one");
}

static void what_shrinks_like_a_bomb_still_comes_back(void **state)
{
	AUTO(profile) profile = random_profile(1, 20, 1000);
	auto_free char *long_text = must_asprintf("%8000000d", 1);
	auto_buffer struct buffer bytes = { 0 };

	profile_string(profile, long_text);
	capture_encode(profile, &bytes);
	assert_ok(try_decode(&bytes, bytes.len));
}

static void rows_of_one_byte_cannot_claim_much_memory(void **state)
{
	/* A recording with a period, empty tables, and contexts of one column. */
	static const char start[] =
		"\x04\x07\x01\x05\0\0\0\0\x01\x06\x02\0\x09\x08\x02\0\x09"
		"\x0a\x02\0\x09\x0c\x02\0\x09\x0e\x02\0\x09\x10\x02\0\x09\x12\x02\0\x09"
		"\x16\x02\0\x09\x14\x05\x03\x01\x01\x02\x03";
	AUTO(profile) profile = profile_new();

	assert_fails_with(capture_body_decode(cursor_over(start, sizeof(start) - 1),
	                                      CAPTURE_VERSION, FOR_ANY_USE, profile),
	                  "an impossible size in section 20");
}

static void a_garbled_body_is_refused_or_harmless(void **state)
{
	AUTO(profile) profile = random_profile(2, 15, 1000);
	uint64_t seed = 1;
	int refused = 0;

	for (int round = 0; round < 3000; round++) {
		auto_buffer struct buffer body = { 0 };

		capture_body_encode(profile, &body);
		for (uint32_t changes = 1 + random_below(&seed, 3); changes; changes--)
			body.data[random_below(&seed, body.len)] = (char)random_below(&seed, 256);
		refused += failed(try_body(&body));
	}
	assert_in_range(refused, 1000, 2999);
}

static void an_unknown_section_is_skipped_only_if_it_says_so(void **state)
{
	AUTO(profile) profile = random_profile(3, 5, 1000);
	auto_buffer struct buffer body = { 0 };

	capture_body_encode(profile, &body);
	buffer_add(&body, "\x65\x03new", 5);
	assert_ok(try_body(&body));
	buffer_add(&body, "\x66\x03new", 5);
	assert_fails_with(try_body(&body), "use a newer one");
}

static void a_value_need_not_be_count_times_period(void **state)
{
	AUTO(profile) profile = random_profile(3, 5, 1000);
	auto_buffer struct buffer body = { 0 };
	AUTO(profile) read = NULL;

	profile->samples.at[0].sums.value++;
	capture_encode(profile, &body);
	assert_ok(capture_decode(body.data, body.len, &read));
	assert_int_equal(read->samples.at[0].sums.value, profile->samples.at[0].sums.value);
}

static void traced_edges_have_a_section_of_their_own(void **state)
{
	AUTO(profile) original = random_profile(1, 20, 1000);
	AUTO(profile) decoded = NULL;
	auto_buffer struct buffer bytes = { 0 };

	for (uint32_t kind = EDGE_TRACED_RANGE; kind < EDGE_KINDS; kind++)
		profile_add_edge(original, (struct edge){ .kind = kind, .count = kind });
	profile_add_traces(original, "length", 3, 600);
	capture_encode(original, &bytes);
	assert_ok(capture_decode(bytes.data, bytes.len, &decoded));
	number_strings_as(decoded, original);
	assert_same_rows(decoded, original, edges);
	assert_same_rows(decoded, original, traces);
}

/* Two groups of values and a rest. All are 1, but for one. */
static bool reads_column(struct column column, uint64_t targets, bool refers_to_itself,
                         size_t place, uint64_t value)
{
	auto_buffer struct buffer stored = { 0 };
	uint64_t rows[19] = { 0 };
	struct table table = { .rows = rows, .len = 19, .row_size = sizeof(*rows) };

	for (size_t i = 0; i < table.len; i++)
		buffer_add_uleb(&stored, i == place ? value : 1);

	struct cursor bytes = cursor_over(stored.data, stored.len);

	if (!column_read(&bytes, column, targets, refers_to_itself, table))
		return false;
	assert_false(bytes.left || bytes.overrun);
	for (size_t i = 0; i < table.len; i++)
		assert_int_equal(rows[i], i == place ? value : 1);
	return true;
}

static void a_value_out_of_range_is_noticed_in_any_row(void **state)
{
	const struct column number = { .size = 2 }, index = { .size = 4, .refers_to = TAG_NODES };

	for (size_t place = 0; place < 19; place++) {
		assert_true(reads_column(number, 0, false, place, UINT16_MAX));
		assert_false(reads_column(number, 0, false, place, UINT16_MAX + 1));
		assert_true(reads_column(index, 5, false, place, 4));
		assert_false(reads_column(index, 5, false, place, 5));
		assert_false(reads_column(index, 0, false, place, 0));
		assert_true(reads_column(index, 2, true, place, place + 1));
		assert_false(reads_column(index, 2, true, place, place + 2));
	}
}

RUN_TESTS(TEST(a_value_out_of_range_is_noticed_in_any_row),
          TEST(traced_edges_have_a_section_of_their_own),
          TEST(a_value_need_not_be_count_times_period), TEST(a_profile_comes_back_the_same),
          TEST(the_head_comes_whole_from_the_first_bytes_or_not_at_all),
          TEST(any_changed_byte_or_cut_is_noticed), TEST(what_shrinks_like_a_bomb_still_comes_back),
          TEST(rows_of_one_byte_cannot_claim_much_memory),
          TEST(a_garbled_body_is_refused_or_harmless),
          TEST(an_unknown_section_is_skipped_only_if_it_says_so))
