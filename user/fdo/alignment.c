/*
 * This finds the best pairing of the two lists of lines that keeps their order. Each pair scores by
 * its likeness, and each change in the distance between paired lines, which is an edit, has a cost.
 * That cost keeps a line which one build has optimized away from passing for an edit.
 */
#include "fdo/alignment.h"

#define LINE_SCORE 4
#define DISCRIMINATOR_SCORE 2
/* No more than an edit costs: a call alone may have been indirect, or made through a tail call. */
#define CALL_SCORE 5
#define EDIT_COST 5
/* Of one line's positions, this many are compared. */
#define MAX_COMPARED 32
/* A line is sought among the nearest ones, as far as this allows for the whole function. */
#define MAX_PAIRS (1 << 20)
#define NO_PAIR (-1)

struct line {
	struct position_span positions;
	int32_t offset;
};
typedef VEC(struct line) line_list;

/* The end of a chain of pairs. */
struct chain {
	int32_t score, pair;
};

struct pair {
	uint32_t line; /* of the profile */
	int32_t shift, previous;
};

struct shifted_chain {
	int32_t shift;
	struct chain best;
};

struct aligner {
	line_list profiled, built;
	VEC(struct pair) pairs;
	TABLE(struct shifted_chain) by_shift;
	struct chain *by_end; /* the best chain that ends in each line of the build */
	struct chain passed;  /* and the best of those that end before the lines still in reach */
};

static void list_lines(struct position_span positions, line_list *out)
{
	for (struct position_span line; (line = positions_take_line(&positions)).len;)
		vec_push(out, { .positions = { .at = line.at,
		                               .len = line.len < MAX_COMPARED ? line.len
		                                                              : MAX_COMPARED },
		                .offset = (int32_t)line.at->line.offset });
}

static int32_t likeness(const struct line *profiled, const struct line *built)
{
	bool shares_call = false, shares_discriminator = false;

	vec_each (a, &profiled->positions)
		vec_each (b, &built->positions) {
			shares_call |= a->callee && a->callee == b->callee;
			shares_discriminator |= a->line.discriminator &&
			                        a->line.discriminator == b->line.discriminator;
		}
	return LINE_SCORE + shares_call * CALL_SCORE + shares_discriminator * DISCRIMINATOR_SCORE;
}

static struct chain better(struct chain a, struct chain b)
{
	return b.score > a.score ? b : a;
}

/* Pairs one line of the profile with each of the build's from `first` to before `end`. */
static void add_pairs(struct aligner *aligner, uint32_t index, size_t first, size_t end)
{
	const struct line *line = &aligner->profiled.at[index];
	struct chain earlier = aligner->passed;

	for (size_t i = first; i < end; i++) {
		int32_t shift = aligner->built.at[i].offset - line->offset;
		struct chain edited = { .score = earlier.score - EDIT_COST, .pair = earlier.pair };
		struct chain *same =
			&table_row(&aligner->by_shift, { .shift = shift, .best = edited })->best;
		struct chain before = better(*same, edited);

		*same = (struct chain){ .score = before.score +
			                         likeness(line, &aligner->built.at[i]),
			                .pair = (int32_t)aligner->pairs.len };
		vec_push(&aligner->pairs,
		         { .line = index, .shift = shift, .previous = before.pair });
		earlier = better(earlier, aligner->by_end[i]);
		aligner->by_end[i] = better(aligner->by_end[i], *same);
	}
}

static struct chain find_best_chain(struct aligner *aligner)
{
	size_t reach = MAX_PAIRS / 2 / aligner->profiled.len, count = aligner->built.len, first = 0,
	       nearest = 0;

	aligner->passed = (struct chain){ .pair = NO_PAIR };
	table_intern(&aligner->by_shift, { .shift = 0, .best = aligner->passed });
	for (uint32_t i = 0; i < aligner->profiled.len; i++) {
		while (nearest < count &&
		       aligner->built.at[nearest].offset < aligner->profiled.at[i].offset)
			nearest++;
		while (first + reach < nearest)
			aligner->passed = better(aligner->passed, aligner->by_end[first++]);
		add_pairs(aligner, i, first, nearest + reach < count ? nearest + reach : count);
	}

	struct chain best = better(aligner->by_shift.at[0].best, aligner->passed);

	while (first < count)
		best = better(best, aligner->by_end[first++]);
	return best;
}

/*
 * Marks the lines of a chain. One that has no pair has stayed if its neighbours have, and most of
 * the function was recognized.
 */
static void follow_chain(const struct aligner *aligner, struct chain chain, aligned_lines *out)
{
	size_t paired = 0, end = out->len;
	int32_t later_shift = 0;

	for (int32_t i = chain.pair; i != NO_PAIR; i = aligner->pairs.at[i].previous)
		paired++;
	for (int32_t i = chain.pair;; i = aligner->pairs.at[i].previous) {
		const struct pair *pair = i == NO_PAIR ? NULL : &aligner->pairs.at[i];
		int32_t shift = pair ? pair->shift : 0;
		bool is_undisturbed = !shift && !later_shift && 2 * paired > out->len;

		for (size_t line = pair ? pair->line + 1 : 0; line < end; line++)
			out->at[line].fate = is_undisturbed ? LINE_STAYED : LINE_CHANGED;
		if (!pair)
			return;
		out->at[pair->line].fate = shift ? LINE_MOVED : LINE_STAYED;
		out->at[pair->line].shift = later_shift = shift;
		end = pair->line;
	}
}

void align_lines(struct position_span profiled, struct position_span built, aligned_lines *out)
{
	struct aligner aligner = { 0 };

	out->len = 0;
	if (!profiled.len)
		return;
	list_lines(profiled, &aligner.profiled);
	list_lines(built, &aligner.built);
	vec_each (line, &aligner.profiled)
		vec_push(out, { .offset = line->offset });
	table_init(&aligner.by_shift, best);
	aligner.by_end = must_calloc(aligner.built.len, sizeof(*aligner.by_end));
	follow_chain(&aligner, find_best_chain(&aligner), out);
	free(aligner.by_end);
	table_free(&aligner.by_shift);
	vec_free(&aligner.pairs);
	vec_free(&aligner.profiled);
	vec_free(&aligner.built);
}
