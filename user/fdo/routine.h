/* One symbol's code as basic blocks, and the graph along which executions flow through them. */
#pragma once

#include "fdo/flow.h"
#include "isa/decode.h"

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
	VEC(struct block) blocks;
	struct flow_graph graph;
};

#define BLOCK_IN(index) (2 + 2 * (index))
#define BLOCK_OUT(index) (BLOCK_IN(index) + 1)
#define BLOCK_OF(node) ((node) / 2 - 1)
#define FIRST_BLOCK_NODE BLOCK_IN(0)

/*
 * False if there is no code. An arc's cost is left at 1 if it is only a last resort, and else at 0.
 */
bool routine_read(struct routine *routine, struct elf_file *file, uint64_t start, uint64_t size);
void routine_free(struct routine *routine);
uint32_t routine_block_at(const struct routine *routine, const struct instruction *instruction);

static inline struct arc *routine_entry(const struct routine *routine)
{
	return &routine->graph.arcs.at[routine->blocks.len];
}
