#include "fdo/tail_calls.h"

#include "base/string_pool.h"
#include "isa/plt.h"
#include "isa/references.h"

/* How many tail calls one search follows. */
#define MAX_STEPS 256

struct node {
	struct exits *exits;
	function_list jumpers; /* pieces that seem to jump to it */
	bool is_address_taken;
};

struct tail_calls {
	struct code_map *map;
	struct node *nodes; /* by piece */
	bool has_references;
};

/*
 * A shared library calls its own exported functions through PLT stubs, which thus forward to them.
 */
struct stub_linker {
	struct tail_calls *graph;
	struct strings names;
	function_list stubs; /* by name */
};

static void link_stub(const char *name, struct symbol_extent extent, void *context)
{
	const struct stub_linker *linker = context;
	struct tail_calls *graph = linker->graph;
	uint32_t index = strings_find(&linker->names, name);
	uint32_t function =
		index != NOT_FOUND ? code_map_entry(graph->map, extent.start) : NOT_FOUND;

	if (function == NOT_FOUND || !index)
		return;

	struct exits *exits = graph->nodes[linker->stubs.at[index]].exits;

	if (exits->is_forwarder)
		return;
	vec_push(&exits->callees, function);
	exits->is_forwarder = true;
	vec_push(&graph->nodes[function].jumpers, linker->stubs.at[index]);
}

static void link_stubs(struct tail_calls *graph)
{
	struct stub_linker linker = { .graph = graph };

	strings_init(&linker.names);
	vec_push(&linker.stubs, NOT_FOUND); /* for the empty name */
	vec_each (piece, &graph->map->pieces) {
		uint32_t stub = piece - graph->map->pieces.at;
		size_t length = plt_function_length(piece->name);

		if (!length)
			continue;
		graph->nodes[stub].exits = must_calloc(1, sizeof(struct exits));
		graph->nodes[stub].exits->least_length = 1;
		if (strings_intern_bytes(&linker.names, piece->name, length) == linker.stubs.len)
			vec_push(&linker.stubs, stub);
	}
	symtab_visit(graph->map->symbols, link_stub, &linker);
	symtab_visit_aliases(graph->map->symbols, link_stub, &linker);
	strings_free(&linker.names);
	vec_free(&linker.stubs);
}

struct tail_calls *tail_calls_new(struct code_map *map)
{
	struct tail_calls *graph = must_calloc(1, sizeof(*graph));

	graph->map = map;
	graph->nodes = must_calloc(map->pieces.len, sizeof(*graph->nodes));
	link_stubs(graph);
	return graph;
}

void tail_calls_free(struct tail_calls *graph)
{
	for (size_t i = 0; i < graph->map->pieces.len; i++) {
		if (graph->nodes[i].exits)
			vec_free(&graph->nodes[i].exits->callees);
		free(graph->nodes[i].exits);
		vec_free(&graph->nodes[i].jumpers);
	}
	free(graph->nodes);
	free(graph);
}

bool function_list_has(const function_list *list, uint32_t function)
{
	vec_each (listed, list)
		if (*listed == function)
			return true;
	return false;
}

static void read_exits(struct code_map *map, uint32_t function, struct exits *exits)
{
	uint64_t entry = map->pieces.at[function].start;
	auto_vec extent_list parts = { 0 };
	auto_vec instruction_list code = { 0 };
	auto_vec jump_list jumps = { 0 };
	bool has_other_exit = false;

	code_map_list_parts(map, function, &parts);
	decode_parts(map->file, &parts, &code);
	jumps_list(map->file, &code, entry, &jumps);
	vec_each (jump, &jumps) {
		if (instruction_at(&code, jump->to))
			continue;

		uint32_t callee = code_map_entry(map, jump->to);

		exits->has_indirect_jump |= !jump->to;
		if (callee == NOT_FOUND || exits->callees.len == MAX_STEPS)
			has_other_exit = true;
		else if (!function_list_has(&exits->callees, callee))
			vec_push(&exits->callees, callee);
	}
	vec_each (instruction, &code)
		has_other_exit |= instruction->transfer == TRANSFER_RETURN;
	exits->is_forwarder = exits->callees.len == 1 && !has_other_exit;
	for (const struct instruction *at = instruction_at(&code, entry); at;
	     at = instruction_jumps(at) ? NULL : instruction_after(&code, at))
		exits->least_length++;
}

const struct exits *tail_calls_exits(struct tail_calls *graph, uint32_t function)
{
	struct node *node = &graph->nodes[function];

	if (!node->exits) {
		node->exits = must_calloc(1, sizeof(*node->exits));
		read_exits(graph->map, function, node->exits);
	}
	return node->exits;
}

struct chain_search {
	struct tail_calls *graph;
	uint32_t last, steps, found;
	struct chain *out;
};

static void extend_chain(struct chain_search *search, struct chain chain, uint32_t function)
{
	if (++search->steps > MAX_STEPS ||
	    function_list_has(&(function_list){ .at = chain.functions, .len = chain.length },
	                      function))
		return;
	chain.functions[chain.length++] = function;
	if (function == search->last) {
		*search->out = chain;
		search->found++;
	} else if (chain.length < MAX_CHAIN_LENGTH) {
		const function_list *callees = &tail_calls_exits(search->graph, function)->callees;

		vec_each (callee, callees)
			extend_chain(search, chain, *callee);
	}
}

bool tail_calls_find_chain(struct tail_calls *graph, uint32_t first, uint32_t last,
                           struct chain *out)
{
	struct chain_search search = { .graph = graph, .last = last, .out = out };

	extend_chain(&search, (struct chain){ 0 }, first);
	return search.found == 1 && search.steps <= MAX_STEPS;
}

static void read_references(struct tail_calls *graph)
{
	const struct code_map *map = graph->map;
	auto_vec address_list starts = { 0 };
	struct references references;

	if (graph->has_references)
		return;
	graph->has_references = true;
	vec_each (piece, &map->pieces)
		vec_push(&starts, piece->start);
	references_find(&references, map->file, &starts);
	vec_each (address, &references.taken)
		graph->nodes[code_map_piece(map, *address)].is_address_taken = true;
	vec_each (jump, &references.jumps) {
		function_list *jumpers = &graph->nodes[code_map_piece(map, jump->to)].jumpers;
		uint32_t jumper = code_map_piece(map, jump->from);

		if (jumper != NOT_FOUND &&
		    (!jumpers->len || jumpers->at[jumpers->len - 1] != jumper))
			vec_push(jumpers, jumper);
	}
	references_free(&references);
}

bool tail_calls_is_address_taken(struct tail_calls *graph, uint32_t function)
{
	read_references(graph);
	return graph->nodes[function].is_address_taken;
}

bool tail_calls_list_origins(struct tail_calls *graph, uint32_t function, function_list *out)
{
	uint32_t steps = 0;

	read_references(graph);
	out->len = 0;
	vec_push(out, function);
	for (size_t i = 0; i < out->len; i++) {
		vec_each (jumper, &graph->nodes[out->at[i]].jumpers) {
			if (++steps > MAX_STEPS)
				return false;

			uint32_t caller =
				code_map_function(graph->map, graph->map->pieces.at[*jumper].start);

			/* Decoding shows whether those bytes really are a jump. */
			if (!function_list_has(out, caller) &&
			    function_list_has(&tail_calls_exits(graph, caller)->callees,
			                      out->at[i]))
				vec_push(out, caller);
		}
	}
	return true;
}
