/*
 * What a binary's code says of tail calls, in functions with samples or without. A tail call leaves
 * no frame, so the function above a call on a stack may not be the one that was called.
 * Functions are those of the code map, and are decoded when they are first asked about.
 */
#pragma once

#include "fdo/code_map.h"

#define MAX_CHAIN_LENGTH 6

typedef VEC(uint32_t) function_list;

/* How a function can end. */
struct exits {
	function_list callees;  /* of its direct tail calls, each once */
	bool has_indirect_jump; /* whose targets are unknown, so that it may be a tail call */
	bool is_forwarder;      /* it always ends in a tail call to its one callee */
	uint32_t least_length;  /* how many instructions it runs before the first that can branch */
};

/* Functions of which each makes a tail call to the next. */
struct chain {
	uint32_t functions[MAX_CHAIN_LENGTH];
	uint32_t length;
};

struct tail_calls;

struct tail_calls *tail_calls_new(struct code_map *map);
void tail_calls_free(struct tail_calls *graph);

const struct exits *tail_calls_exits(struct tail_calls *graph, uint32_t function);
/* True if exactly one chain of direct tail calls is found from first to last. */
bool tail_calls_find_chain(struct tail_calls *graph, uint32_t first, uint32_t last,
                           struct chain *out);

/* The first use of either of the next two reads the whole file once. */

/* Whether a pointer can lead to it. */
bool tail_calls_is_address_taken(struct tail_calls *graph, uint32_t function);
/*
 * Replaces out with the function itself, and then those from which direct tail calls lead to it.
 * False if they are too many to list.
 */
bool tail_calls_list_origins(struct tail_calls *graph, uint32_t function, function_list *out);
bool function_list_has(const function_list *list, uint32_t function);
