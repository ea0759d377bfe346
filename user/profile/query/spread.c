/*
 * The fractional parts of the multiples of an irrational number fill the range from 0 to 1 evenly,
 * however few of them are taken. That stands in here for random numbers, which would leave gaps.
 */
#include "profile/query/spread.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define GOLDEN_RATIO 1.6180339887498949

struct turn {
	double priority;
	struct input input;
};

static int compare_turns(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	return a->priority != b->priority ? COMPARE(a->priority, b->priority)
	                                  : strcmp(a->input.path, b->input.path);
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct input *)left)->path, ((const struct input *)right)->path);
}

/* A window's name has the run of its agent. For other files, the directory stands for the host. */
static bool are_of_one_host(const struct input *a, const struct input *b)
{
	ptrdiff_t folder = path_base(a->path) - a->path;

	if (a->is_window || b->is_window)
		return a->is_window == b->is_window && a->window.run == b->window.run;
	return folder == path_base(b->path) - b->path && !memcmp(a->path, b->path, folder);
}

static double fraction(size_t multiple, double step)
{
	return fmod((double)multiple * step, 1);
}

/* The inputs are in the order of time. Each host begins at another point of its own. */
static void rank_host(const struct input *inputs, size_t count, size_t host, struct turn *out)
{
	size_t first = (size_t)(fraction(host + 1, GOLDEN_RATIO) * (double)count);

	for (size_t i = 0; i < count; i++)
		out[i] = (struct turn){ .priority = fraction(i, GOLDEN_RATIO),
			                .input = inputs[(first + i) % count] };
	qsort(out, count, sizeof(*out), compare_turns);
	for (size_t i = 0; i < count; i++)
		out[i].priority = ((double)i + fraction(host + 1, M_SQRT2)) / (double)count;
}

void input_list_spread(input_list *list)
{
	auto_free struct turn *turns = must_calloc(list->len, sizeof(*turns));
	size_t others = 0;

	if (!list->len)
		return;
	/* The names of hours, and most others, sort by time. */
	while (others < list->len && !list->at[others].is_window)
		others++;
	qsort(list->at, others, sizeof(*list->at), compare_paths);
	for (size_t start = 0, end = 0, host = 0; start < list->len; start = end, host++) {
		while (end < list->len && are_of_one_host(&list->at[start], &list->at[end]))
			end++;
		rank_host(&list->at[start], end - start, host, &turns[start]);
	}
	qsort(turns, list->len, sizeof(*turns), compare_turns);
	for (size_t i = 0; i < list->len; i++)
		list->at[i] = turns[i].input;
}
