/*
 * A fleet's export would spend most of its time waiting for the total's hash tables. So stacks that
 * end in the same two frames are summed first, and each table is then searched for many rows at
 * once.
 */
#include "profile/query/code_rows.h"

/* The samples at one leaf with one caller. Both are locations of the profile being added. */
struct pair {
	uint32_t leaf, caller; /* NOT_FOUND if there is no caller */
	uint32_t context, type;
	struct sums sums;
};

struct code_rows {
	const struct merge *merge;
	VEC(struct pair) pairs;
	VEC(struct edge) edges;
	/* By location: */
	uint32_t *last_pair; /* 1 + the last that has it as its leaf, or 0 */
	bool *is_needed, *is_outer_caller;
	bool *is_walked; /* by node */
};

struct code_rows *code_rows_new(const struct merge *merge)
{
	struct code_rows *code = must_calloc(1, sizeof(*code));
	size_t locations = merge->more->locations.len;

	*code = (struct code_rows){
		.merge = merge,
		.last_pair = must_calloc(locations, sizeof(uint32_t)),
		.is_needed = must_calloc(locations, sizeof(bool)),
		.is_outer_caller = must_calloc(locations, sizeof(bool)),
		.is_walked = must_calloc(merge->more->nodes.len, sizeof(bool)),
	};
	return code;
}

void code_rows_free(struct code_rows *code)
{
	if (!code)
		return;
	vec_free(&code->pairs);
	vec_free(&code->edges);
	free(code->last_pair);
	free(code->is_needed);
	free(code->is_outer_caller);
	free(code->is_walked);
	free(code);
}

static struct pair *pair_for(struct code_rows *code, struct pair wanted)
{
	uint32_t *last = &code->last_pair[wanted.leaf];
	struct pair *pair = *last ? &code->pairs.at[*last - 1] : NULL;

	if (pair && pair->caller == wanted.caller && pair->context == wanted.context &&
	    pair->type == wanted.type)
		return pair;
	vec_push(&code->pairs, wanted);
	*last = code->pairs.len;
	code->is_needed[wanted.leaf] = true;
	if (wanted.caller != NOT_FOUND)
		code->is_needed[wanted.caller] = true;
	return &code->pairs.at[*last - 1];
}

void code_rows_take_sample(struct code_rows *code, const struct sample *sample)
{
	const struct node *nodes = code->merge->more->nodes.at, leaf = nodes[sample->node];
	uint64_t max_depth = code->merge->filter->max_depth;
	struct pair key = { .leaf = leaf.location,
		            .caller = max_depth == 1 ? NOT_FOUND : nodes[leaf.caller].location,
		            .context = sample->context,
		            .type = sample->type };

	sums_add(&pair_for(code, key)->sums, &sample->sums);
	if (max_depth && max_depth <= CODE_DEPTH)
		return;
	for (uint32_t node = nodes[leaf.caller].caller; node && !code->is_walked[node];
	     node = nodes[node].caller) {
		code->is_walked[node] = true;
		code->is_needed[nodes[node].location] =
			code->is_outer_caller[nodes[node].location] = true;
	}
}

void code_rows_take_edge(struct code_rows *code, const struct edge *edge)
{
	vec_push(&code->edges, *edge);
	code->is_needed[edge->from] = code->is_needed[edge->to] = true;
}

static void add_pairs(const struct code_rows *code)
{
	const struct merge *merge = code->merge;
	struct profile *total = merge->total;
	size_t count = code->pairs.len;
	/* By location: the total's node that has it as its only frame, or 0. */
	auto_free uint32_t *roots = must_calloc(merge->more->locations.len, sizeof(*roots));
	auto_free struct node *leaves = must_calloc(count, sizeof(*leaves));
	auto_free struct sample *samples = must_calloc(count, sizeof(*samples));
	auto_free uint32_t *rows = must_calloc(count, sizeof(*rows));

	for (size_t i = 0; i < count; i++) {
		uint32_t caller = code->pairs.at[i].caller;

		if (caller != NOT_FOUND && !roots[caller])
			roots[caller] = table_intern(&total->nodes,
			                             { .location = map_location(merge, caller) });
		leaves[i] =
			(struct node){ .caller = caller == NOT_FOUND ? 0 : roots[caller],
			               .location = map_location(merge, code->pairs.at[i].leaf) };
	}
	table_intern_rows(&total->nodes.base, leaves, count, rows);
	for (size_t i = 0; i < count; i++) {
		samples[i].context = code->pairs.at[i].context;
		samples[i].node = rows[i];
		samples[i].type = code->pairs.at[i].type;
	}
	table_intern_rows(&total->samples.base, samples, count, rows);
	for (size_t i = 0; i < count; i++)
		sums_add(&total->samples.at[rows[i]].sums, &code->pairs.at[i].sums);
}

static void add_edges(const struct code_rows *code)
{
	struct profile *total = code->merge->total;
	size_t count = code->edges.len;
	auto_free struct edge *keys = must_calloc(count, sizeof(*keys));
	auto_free uint32_t *rows = must_calloc(count, sizeof(*rows));

	for (size_t i = 0; i < count; i++) {
		keys[i] = edge_key(code->edges.at[i]);
		keys[i].from = map_location(code->merge, keys[i].from);
		keys[i].to = map_location(code->merge, keys[i].to);
	}
	table_intern_rows(&total->edges.base, keys, count, rows);
	for (size_t i = 0; i < count; i++)
		edge_add_counts(&total->edges.at[rows[i]], &code->edges.at[i]);
}

void code_rows_add(struct code_rows *code)
{
	const struct merge *merge = code->merge;

	vec_each (location, &merge->more->outer_callers)
		code->is_needed[*location] = code->is_outer_caller[*location] = true;
	map_code_locations(merge, code->is_needed);
	for (uint32_t i = 0; i < merge->more->locations.len; i++)
		if (code->is_outer_caller[i])
			table_intern(&merge->total->outer_callers, map_location(merge, i));
	add_pairs(code);
	add_edges(code);
}
