/*
 * A fleet's export spends most of its time here, waiting for the total's hash tables. Many stacks
 * end in the same two frames, so each leaf remembers the row that it last went to.
 */
#include "profile/query/code_samples.h"

/* What is known of one location of the profile being added. Indexes are the total's, plus 1. */
struct memo {
	uint32_t root;            /* the node that has it as its only frame */
	uint32_t row;             /* of the last sample that had it as its leaf */
	uint32_t caller, context; /* of that sample, as plain indexes */
	uint16_t type;
	bool is_outer_caller;
};

struct code_samples {
	const struct merge *merge;
	struct memo *memos;
	bool *is_walked; /* by node */
};

static void note_outer_caller(struct code_samples *code, uint32_t location)
{
	if (!code->memos[location].is_outer_caller)
		table_intern(&code->merge->total->outer_callers,
		             map_location(code->merge, location));
	code->memos[location].is_outer_caller = true;
}

struct code_samples *code_samples_new(const struct merge *merge)
{
	struct code_samples *code = must_calloc(1, sizeof(*code));

	*code = (struct code_samples){
		.merge = merge,
		.memos = must_calloc(merge->more->locations.len, sizeof(*code->memos)),
		.is_walked = must_calloc(merge->more->nodes.len, sizeof(*code->is_walked)),
	};
	vec_each (location, &merge->more->outer_callers)
		note_outer_caller(code, *location);
	return code;
}

void code_samples_free(struct code_samples *code)
{
	if (!code)
		return;
	free(code->memos);
	free(code->is_walked);
	free(code);
}

static uint32_t root_at(struct code_samples *code, uint32_t location)
{
	struct memo *memo = &code->memos[location];

	if (!memo->root)
		memo->root = 1 + table_intern(&code->merge->total->nodes,
		                              { .location = map_location(code->merge, location) });
	return memo->root - 1;
}

void code_samples_add(struct code_samples *code, const struct sample *sample)
{
	struct profile *total = code->merge->total;
	const struct node *nodes = code->merge->more->nodes.at, leaf = nodes[sample->node];
	uint64_t max_depth = code->merge->filter->max_depth;
	uint32_t caller =
		leaf.caller && max_depth != 1 ? root_at(code, nodes[leaf.caller].location) : 0;
	struct memo *memo = &code->memos[leaf.location];

	if (!memo->row || memo->caller != caller || memo->context != sample->context ||
	    memo->type != sample->type) {
		uint32_t node = table_intern(
			&total->nodes,
			{ .caller = caller, .location = map_location(code->merge, leaf.location) });

		memo->row = 1 + table_intern(&total->samples, { .context = sample->context,
		                                                .node = node,
		                                                .type = sample->type });
		memo->caller = caller;
		memo->context = sample->context;
		memo->type = sample->type;
	}
	sums_add(&total->samples.at[memo->row - 1].sums, &sample->sums);
	if (max_depth && max_depth <= CODE_DEPTH)
		return;
	for (uint32_t node = nodes[leaf.caller].caller; node && !code->is_walked[node];
	     node = nodes[node].caller) {
		code->is_walked[node] = true;
		note_outer_caller(code, nodes[node].location);
	}
}
