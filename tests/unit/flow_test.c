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
		    !routine_read(&counts.routine, file, function.start, function.size))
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

	decode_arm64(cursor_over(words, sizeof(words)), 0x1000, &code);
	assert_int_equal(code.len, ARRAY_LEN(words));
	vec_each (instruction, &code) {
		const int64_t *expected = wanted[instruction - code.at];

		assert_int_equal(instruction->transfer, expected[0]);
		assert_int_equal(instruction->target,
		                 expected[1] ? instruction->address + expected[1] : 0);
		assert_int_equal(instruction->work == WORK_SLOW, expected[0] == TRANSFER_NONE);
	}
}

RUN_TESTS(TEST(arcs_in_a_row_pool_their_samples), TEST(estimated_counts_conserve_flow),
          TEST(arm64_branches_are_decoded))
