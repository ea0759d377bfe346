#include "profile/windows.h"

#include <search.h>
#include <sys/random.h>

#include "base/units.h"
#include "os/clock.h"
#include "profile/digest.h"

struct holding {
	struct window_span span; /* its selection is a digest, and 0 for none */
	uint32_t source;
};

struct window_ledger {
	void *tree; /* of entries, no two of which overlap */
};

struct window_ledger *window_ledger_new(void)
{
	return must_calloc(1, sizeof(struct window_ledger));
}

void window_ledger_free(struct window_ledger *ledger)
{
	if (ledger)
		tdestroy(ledger->tree, free);
	free(ledger);
}

/* Spans that overlap compare as equal, so a search of the tree finds any overlap. */
static int compare_spans(const void *left, const void *right)
{
	const struct window_span *a = left, *b = right;

	return a->run != b->run ? COMPARE(a->run, b->run)
	                        : (a->first > b->last) - (a->last < b->first);
}

static const struct holding *find(const struct window_ledger *ledger, struct window_span span)
{
	struct holding **found = (struct holding **)tfind(&span, &ledger->tree, compare_spans);

	return found ? *found : NULL;
}

static bool contains(const struct window_ledger *ledger, struct window_span span)
{
	while (span.first <= span.last) {
		const struct holding *entry = find(
			ledger, (struct window_span){
					.run = span.run, .first = span.first, .last = span.first });

		if (!entry || (entry->span.selection && entry->span.selection != span.selection))
			return false;
		span.first = entry->span.last + 1;
	}
	return true;
}

static struct window_span with_digest(const struct profile *profile, struct window_span span)
{
	span.selection = span.selection ? digest_string(profile, span.selection) : 0;
	return span;
}

enum windows_verdict window_ledger_enter(struct window_ledger *ledger,
                                         const struct profile *profile, uint32_t source,
                                         uint32_t *holder)
{
	const struct holding *met = NULL;
	bool has_all = true;

	vec_each (span, &profile->windows) {
		met = met ? met : find(ledger, *span);
		has_all = has_all && contains(ledger, with_digest(profile, *span));
	}
	if (met) {
		*holder = met->source;
		return has_all ? WINDOWS_CONTAINED : WINDOWS_OVERLAP;
	}
	vec_each (span, &profile->windows) {
		if (find(ledger, *span))
			continue;

		struct holding *entry = must_calloc(1, sizeof(*entry));

		*entry = (struct holding){ .span = with_digest(profile, *span), .source = source };
		if (!tsearch(entry, &ledger->tree, compare_spans))
			abort(); /* out of memory */
	}
	return WINDOWS_NEW;
}

uint64_t profile_count_windows(const struct profile *profile)
{
	uint64_t count = 0;

	vec_each (span, &profile->windows)
		count += span->last - span->first + 1;
	return count;
}

void profile_join_windows(struct profile *profile)
{
	auto_vec VEC(struct window_span) spans = { 0 };

	vec_each (span, &profile->windows)
		vec_push(&spans, *span);
	vec_sort(&spans, compare_spans);
	table_free(&profile->windows);
	for (size_t i = 0; i < spans.len; i++) {
		struct window_span *span = &spans.at[i], *next = span + 1;

		if (i + 1 < spans.len && next->run == span->run && next->first == span->last + 1 &&
		    next->selection == span->selection)
			next->first = span->first;
		else
			table_intern(&profile->windows, *span);
	}
}

uint64_t new_run_id(void)
{
	uint64_t id = digest_mix(clock_ns(CLOCK_REALTIME), getpid());

	return getrandom(&id, sizeof(id), GRND_NONBLOCK) < 0
	               ? digest_mix(id, clock_ns(CLOCK_BOOTTIME))
	               : id;
}
