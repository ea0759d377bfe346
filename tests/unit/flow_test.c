#include <math.h>

#include "fdo/block_counts.h"
#include "isa/decode.h"
#include "symbolize/image.h"
#include "unit.h"

static void assert_conserved(const struct flow_graph *graph)
{
	auto_free double *balance = must_calloc(graph->nodes, sizeof(double));
	double largest = 0;

	vec_each (arc, &graph->arcs) {
		assert_true(arc->flow > 0 && isfinite(arc->flow));
		balance[arc->to] += arc->flow;
		balance[arc->from] -= arc->flow;
		largest = fmax(largest, arc->flow);
	}
	for (uint32_t node = 0; node < graph->nodes; node++)
		assert_true(fabs(balance[node]) < 1e-4 * largest);
}

static void arcs_in_a_row_pool_their_samples(void **state)
{
	struct flow_graph graph = { .nodes = 3 };

	vec_push(&graph.arcs, { .from = 0, .to = 1, .samples = 90, .cost = 1 });
	vec_push(&graph.arcs, { .from = 1, .to = 2, .samples = 10, .cost = 3 });
	vec_push(&graph.arcs, { .from = 2, .to = 0, .samples = 20, .cost = 2 });
	vec_push(&graph.arcs, { .from = 1, .to = 1, .samples = 500, .cost = 5 });
	assert_true(flow_solve(&graph));
	assert_float_equal(graph.arcs.at[1].flow, 120.0 / 6, 0.01);
	assert_float_equal(graph.arcs.at[3].flow, 100, 0.01);
	flow_graph_free(&graph);
}

/* A choice of 1 in 4, of which one way is a loop that goes round 9 times in 10. */
static void a_flow_follows_the_odds_of_its_arcs(void **state)
{
	static const uint32_t ends[][2] = { { 0, 1 }, { 1, 2 }, { 1, 4 }, { 2, 3 },
		                            { 3, 2 }, { 3, 4 }, { 4, 0 }, { 4, 4 } };
	static const double odds[] = { 7, 2, 6, 0.01, 900, 100, 3, 6 };
	static const double wanted[] = { 1, 0.25, 0.75, 2.5, 2.25, 0.25, 1, 2 };
	struct flow_graph graph = { .nodes = 5 };

	for (size_t i = 0; i < ARRAY_LEN(ends); i++)
		vec_push(&graph.arcs,
		         { .from = ends[i][0], .to = ends[i][1], .samples = 1, .cost = 1 });
	assert_true(flow_solve(&graph));
	assert_true(flow_follow_odds(&graph, odds));
	flow_scale(&graph, 1 / graph.arcs.at[0].flow);
	for (size_t i = 0; i < ARRAY_LEN(wanted); i++)
		assert_float_equal(graph.arcs.at[i].flow, wanted[i], 1e-6);
	flow_graph_free(&graph);
}

/* On the functions of this very program, with random samples. */
static void estimated_counts_conserve_flow(void **state)
{
	AUTO(image) image = NULL;
	AUTO(elf_file) file = NULL;
	uint64_t seed = 1, tried = 0;

	assert_ok(image_open("/proc/self/exe", NULL, NULL, &image));
	assert_ok(elf_file_open(image->fd, &file));
	for (const struct segment *text = &image->identity.code.at[0]; tried < 300;) {
		struct block_counts counts = { 0 };
		struct symbol_extent function;

		if (!symtab_lookup(image->symbols, text->address + random_below(&seed, text->size),
		                   &function) ||
		    !routine_read(&counts.routine, file,
		                  &(extent_list){ .at = &function, .len = 1 }, NULL))
			continue;
		block_counts_init(&counts);
		for (uint32_t hits = random_below(&seed, 60); hits; hits--)
			counts.samples[random_below(&seed, counts.routine.code.len)] +=
				1 << random_below(&seed, 20);
		block_counts_estimate(&counts);
		assert_conserved(&counts.routine.graph);
		block_counts_free(&counts);
		tried++;
	}
}

/* Its jump could lead anywhere, and the code does not show that it leads to either label. */
extern const char indirect_jump[], near_label[], far_label[], after_labels[];
#ifdef __x86_64__
#define JUMP_TO_ARGUMENT "jmp *%rdi"
#else
#define JUMP_TO_ARGUMENT "br x0"
#endif
__asm__(".pushsection .text\n .balign 4\n indirect_jump: " JUMP_TO_ARGUMENT "\n"
        "near_label: nop\n far_label: ret\n after_labels: .popsection");

static void the_known_targets_of_an_indirect_jump_become_arcs(void **state)
{
	extern const char __executable_start[];
	AUTO(image) image = NULL;
	AUTO(elf_file) file = NULL;
	struct routine routine;

	assert_ok(image_open("/proc/self/exe", NULL, NULL, &image));
	assert_ok(elf_file_open(image->fd, &file));

	uint64_t bias = (uintptr_t)__executable_start - image->identity.base_address;
	uint64_t jump = (uintptr_t)indirect_jump - bias, near = (uintptr_t)near_label - bias,
		 far = (uintptr_t)far_label - bias, end = (uintptr_t)after_labels - bias;
	struct symbol_extent whole = { .start = jump, .size = end - jump };
	/* The first is another function's, and the last starts at no jump. */
	struct transfer taken[] = { { .from = jump - 8, .to = near },
		                    { .from = jump, .to = far },
		                    { .from = jump, .to = end },
		                    { .from = far, .to = near } };
	const uint64_t wanted[][2] = { { 0, UNKNOWN_TARGETS },
		                       { far, BLOCK_IN(2) },
		                       { end, OUTSIDE } };

	assert_true(routine_read(&routine, file, &(extent_list){ .at = &whole, .len = 1 },
	                         &(transfer_list){ .at = taken, .len = ARRAY_LEN(taken) }));
	assert_int_equal(routine.jumps.len, ARRAY_LEN(wanted));
	vec_each (known, &routine.jumps) {
		assert_int_equal(known->to, wanted[known - routine.jumps.at][0]);
		assert_int_equal(routine_jump_arc(&routine, known)->from, BLOCK_OUT(0));
		assert_int_equal(routine_jump_arc(&routine, known)->to,
		                 wanted[known - routine.jumps.at][1]);
	}
	routine_free(&routine);
}

static void only_the_suffixes_of_parts_are_cut_from_a_name(void **state)
{
	static const char *const cases[][2] = {
		{ "f.cold", "f" },
		{ "f.cold.12", "f" },
		{ "f.__part.3", "f" },
		{ "f.eh", "f" },
		{ "f.warm", "f" },
		{ "f.cold.cold.0", "f" },
		{ "f.part.0.cold", "f.part.0" },
		{ "main.coldStart", "main.coldStart" },
		{ "f.cold2", "f.cold2" },
		{ ".cold", ".cold" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_int_equal(symbol_stem_length(cases[i][0]), strlen(cases[i][1]));
}

static void arm64_branches_are_decoded(void **state)
{
	/*
	 * b +8; bl -4; b.ne +12; cbz x0, -8; tbz w1, #3, +16; br x2; blr x3; ret; sdiv w0, w1, w2
	 */
	static const uint32_t words[] = { 0x14000002, 0x97ffffff, 0x54000061,
		                          0xb4ffffc0, 0x36180081, 0xd61f0040,
		                          0xd63f0060, 0xd65f03c0, 0x1ac20c20 };
	static const int64_t wanted[][2] = { { TRANSFER_JUMP, 8 },    { TRANSFER_CALL, -4 },
		                             { TRANSFER_BRANCH, 12 }, { TRANSFER_BRANCH, -8 },
		                             { TRANSFER_BRANCH, 16 }, { TRANSFER_JUMP },
		                             { TRANSFER_CALL },       { TRANSFER_RETURN },
		                             { TRANSFER_NONE } };
	auto_vec instruction_list code = { 0 };

	decode_arm64(cursor_over(words, sizeof(words)), 0x1000, &(struct table_scan){ 0 }, &code);
	assert_int_equal(code.len, ARRAY_LEN(words));
	vec_each (instruction, &code) {
		const int64_t *expected = wanted[instruction - code.at];

		assert_int_equal(instruction->transfer, expected[0]);
		assert_int_equal(instruction->target,
		                 expected[1] ? instruction->address + expected[1] : 0);
		assert_int_equal(instruction->work == WORK_SLOW, expected[0] == TRANSFER_NONE);
	}
}

RUN_TESTS(TEST(a_flow_follows_the_odds_of_its_arcs), TEST(arcs_in_a_row_pool_their_samples),
          TEST(estimated_counts_conserve_flow),
          TEST(the_known_targets_of_an_indirect_jump_become_arcs),
          TEST(only_the_suffixes_of_parts_are_cut_from_a_name), TEST(arm64_branches_are_decoded))
