#include "profile/shorten.h"

enum stage {
	CUT_CALLERS,
	DROP_PIDS,
};

struct candidate {
	uint64_t count;
	uint32_t sample;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->count != b->count ? COMPARE(a->count, b->count) : COMPARE(a->sample, b->sample);
}

static bool can_shrink(const struct profile *profile, const struct sample *sample, enum stage stage)
{
	const struct node *nodes = profile->nodes.at;

	if (stage == DROP_PIDS)
		return profile->contexts.at[sample->context].pid != 0;
	return nodes[nodes[sample->node].caller].caller != 0;
}

/* Rewrites the sample's key in place, which leaves the table fit only for rebuild(). */
static void shrink(struct profile *profile, struct sample *sample, enum stage stage)
{
	if (stage == DROP_PIDS) {
		struct context context = profile->contexts.at[sample->context];

		context.pid = 0;
		sample->context = table_intern(&profile->contexts, context);
		return;
	}

	struct node leaf = profile->nodes.at[sample->node];
	struct node caller = { .caller = 0, .location = profile->nodes.at[leaf.caller].location };

	leaf.caller = table_intern(&profile->nodes, caller);
	sample->node = table_intern(&profile->nodes, leaf);
	sample->cut = CUT_MEMORY_LIMIT;
}

/* Sums samples that are now alike, and drops the nodes and contexts that none of them uses. */
static void rebuild(struct profile *profile)
{
	struct profile old = *profile;
	auto_free uint32_t *new_node = must_calloc(old.nodes.len, sizeof(*new_node));

	table_init_set(&profile->nodes);
	table_init_set(&profile->contexts);
	table_init(&profile->samples, sums);
	table_init(&profile->edges, count);
	table_intern(&profile->nodes, old.nodes.at[0]);
	vec_each (sample, &old.samples)
		for (uint32_t i = sample->node; i && !new_node[i]; i = old.nodes.at[i].caller)
			new_node[i] = NOT_FOUND;
	for (uint32_t i = 1; i < old.nodes.len; i++) {
		struct node node = { .caller = new_node[old.nodes.at[i].caller],
			             .location = old.nodes.at[i].location };

		if (new_node[i])
			new_node[i] = table_intern(&profile->nodes, node);
	}
	vec_each (sample, &old.samples) {
		sample->node = new_node[sample->node];
		sample->context =
			table_intern(&profile->contexts, old.contexts.at[sample->context]);
		profile_add_sample(profile, *sample);
	}
	vec_each (edge, &old.edges) {
		edge->context = table_intern(&profile->contexts, old.contexts.at[edge->context]);
		profile_add_edge(profile, *edge);
	}
	table_free(&old.edges);
	table_free(&old.nodes);
	table_free(&old.contexts);
	table_free(&old.samples);
}

/* Shrinks the coldest third of the samples that can shrink. False if there are none. */
static bool shrink_coldest(struct profile *profile, enum stage stage)
{
	auto_vec VEC(struct candidate) candidates = { 0 };

	vec_each (sample, &profile->samples)
		if (can_shrink(profile, sample, stage))
			vec_push(&candidates, { .count = sample->sums.count,
			                        .sample = sample - profile->samples.at });
	if (!candidates.len)
		return false;
	vec_sort(&candidates, compare_candidates);
	for (size_t i = 0; i <= candidates.len / 3; i++)
		shrink(profile, &profile->samples.at[candidates.at[i].sample], stage);
	rebuild(profile);
	return true;
}

bool profile_pool_traces(struct profile *profile)
{
	bool has_changed = false;

	vec_each (edge, &profile->edges) {
		struct context context = profile->contexts.at[edge->context];

		if (!edge_is_traced(edge) || (!context.pid && context.comm == context.program))
			continue;
		context.pid = 0;
		context.comm = context.program;
		edge->context = table_intern(&profile->contexts, context);
		has_changed = true;
	}
	if (has_changed)
		rebuild(profile);
	return has_changed;
}

bool profile_drop_traces(struct profile *profile, size_t bytes)
{
	size_t kept = 0;

	if (profile_count_edges(profile, true) * sizeof(struct edge) <= bytes)
		return false;
	vec_each (edge, &profile->edges) {
		if (edge_is_traced(edge))
			profile->recording.edges_lost += edge->count;
		else
			profile->edges.at[kept++] = *edge;
	}
	profile->edges.len = kept;
	rebuild(profile);
	return true;
}

bool profile_shorten(struct profile *profile, size_t bytes)
{
	while (profile_bytes(profile) > bytes)
		if (!shrink_coldest(profile, CUT_CALLERS) && !shrink_coldest(profile, DROP_PIDS))
			return false;
	return true;
}
