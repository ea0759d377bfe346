/*
 * The source here gives one sample for each millisecond, so a count tells the span that it covers.
 */
#include "fake_clock.h"
#include "fleet/request.h"
#include "fleet/slicer.h"
#include "os/channel.h"
#include "os/input.h"
#include "os/timer.h"
#include "profile/builder.h"
#include "profile/capture/capture.h"
#include "profile/totals.h"
#include "unit.h"

#define auto_slicer __attribute__((cleanup(slicer_free)))

static uint64_t sliced_until;
static uint32_t idle_locations; /* that a slice has besides, to make it large */

static struct error *take_slice(void *source, bool ends_window, struct profile **out)
{
	struct profile *slice = profile_new();
	uint64_t length = fake_clock.monotonic - sliced_until;
	uint32_t leaf = table_intern(
		&slice->locations, { .binary = profile_add_local(slice, "made", "/bin/made", 0) });

	for (uint32_t i = 1; i <= idle_locations; i++)
		table_intern(&slice->locations, { .offset = i });
	slice->recording = (struct recording){ .event = profile_string(slice, "cpu-clock"),
		                               .period = NS_PER_MS,
		                               .start_ns = sliced_until,
		                               .end_ns = fake_clock.monotonic,
		                               .duration_ns = length,
		                               .taken = length / NS_PER_MS };
	if (slice->recording.taken)
		builder_add_stack(
			slice,
			&(struct counted_stack){
				.context = builder_add_context(
					slice, &(struct sampled_thread){ .period = NS_PER_MS }),
				.locations = &leaf,
				.depth = 1,
				.sums.count = slice->recording.taken });
	sliced_until = fake_clock.monotonic;
	*out = slice;
	return NULL;
}

static struct slicer new_slicer(void)
{
	fake_clock_reset();
	sliced_until = fake_clock.monotonic;
	return (struct slicer){ .take_slice = take_slice, .run = 7, .memory_limit = GIB };
}

static void assert_covers(const struct profile *profile, uint64_t start_ns, uint64_t seconds)
{
	assert_int_equal(profile->recording.start_ns, start_ns);
	assert_int_equal(profile->recording.end_ns, start_ns + seconds * NS_PER_S);
	assert_int_equal(profile_totals(profile).samples, seconds * 1000);
}

static void assert_ends_window(struct slicer *slicer, uint64_t number, uint64_t start_ns,
                               uint64_t seconds)
{
	AUTO(profile) window = NULL;

	assert_ok(slicer_end_window(slicer, &window));
	assert_int_equal(window->windows.len, 1);
	assert_int_equal(window->windows.at[0].first, number);
	assert_covers(window, start_ns, seconds);
}

/* Gives the socket on which the answer will come. */
static int pull(struct slicer *slicer, uint32_t seconds)
{
	int ends[2];

	assert_true(channel_open(ends));
	assert_ok(slicer_begin_pull(slicer, ends[0], seconds));
	return ends[1];
}

/* The answer's file, or -1 for a refusal. Closes the socket. */
static int answer_on(int socket)
{
	int file = -1;
	char byte;

	assert_true(channel_receive(socket, &byte, 1, &file));
	close(socket);
	return file;
}

static void assert_answered(int socket, uint64_t start_ns, uint64_t seconds)
{
	auto_close int file = answer_on(socket);
	auto_buffer struct buffer bytes = { 0 };
	AUTO(profile) profile = NULL;

	assert_ok(read_all(file, MIB, &bytes));
	assert_ok(capture_decode(bytes.data, bytes.len, &profile));
	assert_covers(profile, start_ns, seconds);
}

static void pass_seconds(struct slicer *slicer, uint64_t seconds)
{
	fake_clock_advance(seconds * NS_PER_S);
	assert_ok(slicer_end_pulls(slicer, fake_clock.monotonic));
}

static void windows_and_overlapping_pulls_each_get_exactly_their_span(void **state)
{
	auto_slicer struct slicer slicer = new_slicer();

	pass_seconds(&slicer, 50);

	int longer = pull(&slicer, 30);

	pass_seconds(&slicer, 5);

	int shorter = pull(&slicer, 10);

	pass_seconds(&slicer, 5);
	assert_ends_window(&slicer, 0, FAKE_EPOCH_NS, 60);
	assert_int_equal(slicer_next_due(&slicer), FAKE_UPTIME_NS + 65 * NS_PER_S);
	pass_seconds(&slicer, 5);
	assert_answered(shorter, FAKE_EPOCH_NS + 55 * NS_PER_S, 10);
	assert_false(channel_wait(longer, 0));
	assert_ok(slicer_cut(&slicer));
	pass_seconds(&slicer, 15);
	assert_answered(longer, FAKE_EPOCH_NS + 50 * NS_PER_S, 30);
	assert_int_equal(slicer_next_due(&slicer), NEVER);
	pass_seconds(&slicer, 40);
	assert_ends_window(&slicer, 1, FAKE_EPOCH_NS + 60 * NS_PER_S, 60);
}

static void a_pull_that_is_too_long_or_one_too_many_is_refused(void **state)
{
	auto_slicer struct slicer slicer = new_slicer();
	int sockets[MAX_PULLS];

	assert_int_equal(answer_on(pull(&slicer, MAX_PULL_SECONDS + 1)), -1);
	for (int i = 0; i < MAX_PULLS; i++)
		sockets[i] = pull(&slicer, MAX_PULL_SECONDS);
	assert_int_equal(answer_on(pull(&slicer, 1)), -1);

	/* When the agent stops, the others get what there is so far. */
	pass_seconds(&slicer, 2);
	assert_ok(slicer_end_pulls(&slicer, NEVER));
	for (int i = 0; i < MAX_PULLS; i++)
		assert_answered(sockets[i], FAKE_EPOCH_NS, 2);
}

static void drift_leaves_no_gap_and_a_step_moves_a_window_whole(void **state)
{
	auto_slicer struct slicer slicer = new_slicer();

	pass_seconds(&slicer, 60);
	assert_ends_window(&slicer, 0, FAKE_EPOCH_NS, 60);
	fake_clock.wall += 50 * NS_PER_MS;
	pass_seconds(&slicer, 60);
	assert_ends_window(&slicer, 1, FAKE_EPOCH_NS + 60 * NS_PER_S, 60);
	fake_clock.wall -= 3600 * NS_PER_S;
	pass_seconds(&slicer, 60);
	assert_ends_window(&slicer, 2, fake_clock.wall - 60 * NS_PER_S, 60);

	/* A window cannot begin before 1970. */
	pass_seconds(&slicer, 60);
	fake_clock.wall = NS_PER_S;
	assert_ends_window(&slicer, 3, 0, 60);
}

static void a_large_slice_becomes_the_window_with_the_same_spans(void **state)
{
	AUTO(profile) window = NULL;

	idle_locations = 100000;
	windows_and_overlapping_pulls_each_get_exactly_their_span(state);

	auto_slicer struct slicer slicer = new_slicer();

	fake_clock_advance(NS_PER_S);
	assert_ok(slicer_end_window(&slicer, &window));
	assert_int_equal(window->locations.len, 1 + idle_locations);
	idle_locations = 0;
}

RUN_TESTS(TEST(windows_and_overlapping_pulls_each_get_exactly_their_span),
          TEST(a_large_slice_becomes_the_window_with_the_same_spans),
          TEST(a_pull_that_is_too_long_or_one_too_many_is_refused),
          TEST(drift_leaves_no_gap_and_a_step_moves_a_window_whole))
