/* One function's code as basic blocks, and the graph along which executions flow through them. */
#pragma once

#include "fdo/flow.h"
#include "fdo/observed.h"
#include "isa/jumps.h"

struct block {
	uint32_t first, count; /* instructions */
	bool is_padding;       /* it never runs */
};

/*
 * Arc i of the graph is block i itself, from node BLOCK_IN(i) to the next. The arc after those is
 * the entry, and the rest lead from block to block, or to and from the outside, which is node 0.
 */
struct routine {
	instruction_list code;
	jump_list jumps; /* they have arcs in a row, from first_jump_arc */
	VEC(struct block) blocks;
	uint32_t entry_block, first_jump_arc;
	struct flow_graph graph;
};

#define OUTSIDE 0
/* Receives the jumps whose targets are unknown, and leads to the blocks that nothing else does. */
#define UNKNOWN_TARGETS 1
#define BLOCK_IN(index) (2 + 2 * (index))
#define BLOCK_OUT(index) (BLOCK_IN(index) + 1)
#define BLOCK_OF(node) ((node) / 2 - 1)
#define FIRST_BLOCK_NODE BLOCK_IN(0)

/*
 * Reads a function from its parts, of which the first has the entry. False if there is no code.
 * An arc's cost is left at 1 if it is only a last resort, and else at 0.
 *
 * `taken` may be NULL. It has branches that are known to have run, as transfers_settle leaves them.
 * Each that starts at an indirect jump of this function gets an arc; the others are ignored.
 */
bool routine_read(struct routine *routine, struct elf_file *file, const extent_list *parts,
                  const transfer_list *taken);
void routine_free(struct routine *routine);
uint32_t routine_block_at(const struct routine *routine, const struct instruction *instruction);
/* Whether the arc is the way that a branch with a bias does not go. */
bool routine_is_against_bias(const struct routine *routine, const struct arc *arc);
/* By node: whether the entry leads there without the arc `closed`, which may be NULL. Free it. */
bool *routine_find_reachable(const struct routine *routine, const struct arc *closed);
/* How many instructions it runs in all, at its present flow. */
double routine_executions(const struct routine *routine);

static inline struct arc *routine_entry(const struct routine *routine)
{
	return &routine->graph.arcs.at[routine->blocks.len];
}

static inline struct arc *routine_jump_arc(const struct routine *routine, const struct jump *jump)
{
	return &routine->graph.arcs.at[routine->first_jump_arc + (jump - routine->jumps.at)];
}

/* The arc of the unresolved jumps that leave the function, as tail calls. */
static inline struct arc *routine_indirect_exit(const struct routine *routine)
{
	return &routine->graph.arcs.at[routine->first_jump_arc + routine->jumps.len];
}

static inline const struct instruction *block_first(const struct routine *routine, uint32_t block)
{
	return &routine->code.at[routine->blocks.at[block].first];
}

static inline const struct instruction *block_last(const struct routine *routine, uint32_t block)
{
	return block_first(routine, block) + routine->blocks.at[block].count - 1;
}
