/*
 * Keeps the sampler's own time within a share of the time that it samples.
 *
 * The event's ticks on a CPU are taken in blocks of 2^shift. One tick of each block becomes a
 * sample, which stands for them all. Which one is drawn before the block begins, so what a sample
 * costs has no say in whether it is taken, and totals stay right.
 *
 * The tests also compile this for user space.
 */
#pragma once

/* The shift is chosen anew when the samples have cost this much, or stand for this much. */
#define REVIEW_SPENT_NS 10000000
#define REVIEW_COVERED_NS 250000000
#define MAX_RATE_SHIFT 12

struct pace {
	__u64 shift, next_shift;
	__u64 position, chosen;     /* in the current block */
	__u64 spent_ns, covered_ns; /* since the last review */
	__u64 started_ns, ended_ns; /* the current sample, and the one before */
};

/* Counts a tick. True if it is to be a sample, which then stands for 2^pace->shift of them. */
static __always_inline bool is_tick_chosen(struct pace *pace)
{
	if (pace->position >> pace->shift) {
		pace->position -= 1ULL << pace->shift;
		pace->shift = pace->next_shift;
		pace->chosen =
			pace->shift ? bpf_get_prandom_u32() & ((1ULL << pace->shift) - 1) : 0;
	}
	/* If the chosen tick was one that the timer skipped, the next takes its place. */
	if (pace->position++ < pace->chosen)
		return false;
	pace->chosen = ~0ULL;
	return true;
}

static __always_inline void review_pace(struct pace *pace, __u64 percent)
{
	__u64 spent = 100 * pace->spent_ns, allowed = percent * pace->covered_ns;
	__u64 shift = pace->shift;

	for (int i = 0; i < MAX_RATE_SHIFT && shift < MAX_RATE_SHIFT && spent > allowed; i++) {
		shift++;
		allowed *= 2;
	}
	/* It comes back only with room to spare, so that it does not swing. */
	pace->next_shift = shift - (shift && 5 * spent < 2 * allowed);
	pace->spent_ns = pace->covered_ns = 0;
}

/* For a sample that has just ended. period_ns is that of the timer, or 0 for any other event. */
VERIFIED_ONCE int pay_for_sample(struct pace *pace, __u64 now, __u64 period_ns, __u64 percent)
{
	if (!pace)
		return 0;

	__u64 cost = now - pace->started_ns, since = now - pace->ended_ns;

	cost = cost < LONGEST_SAMPLE_NS ? cost : LONGEST_SAMPLE_NS;
	pace->ended_ns = now;
	pace->spent_ns += cost;
	pace->covered_ns += period_ns                   ? period_ns << pace->shift
	                    : since < REVIEW_COVERED_NS ? since
	                                                : REVIEW_COVERED_NS;
	/* The timer skips the ticks that fall within a sample. The thread is charged for them. */
	if (period_ns && pace->shift)
		pace->position += cost / period_ns;
	if (pace->spent_ns >= REVIEW_SPENT_NS || pace->covered_ns >= REVIEW_COVERED_NS)
		review_pace(pace, percent);
	return 0;
}
