/* The callers of samples, from their call chains. Stacks share their callers, as in a profile. */
#pragma once

#include "import/perf/places.h"
#include "import/perf/sample.h"
#include "profile/profile.h"

struct callers {
	uint32_t node; /* 0 if there are none */
	uint32_t cut;  /* enum stack_cut */
};

struct call_tree {
	struct places *places;
	TABLE(struct node) nodes; /* their locations are places */
	bool has_deferred_chains;
	struct cached_chain *cache;
	/*
	 * The nodes of the last stack, outermost first. The next one mostly begins with the same.
	 */
	uint32_t path[MAX_STACK_DEPTH];
};

void call_tree_init(struct call_tree *tree, struct places *places);
void call_tree_free(struct call_tree *tree);
/* `user` is the address space of the sample's process. */
struct callers call_tree_add(struct call_tree *tree, const struct perf_event_attr *attr,
                             const struct perf_sample *sample, const struct address_space *user);
