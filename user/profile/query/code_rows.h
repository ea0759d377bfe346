/* Gathers samples and edges for filter.code_only, and then adds them all to a total at once. */
#pragma once

#include "profile/query/row_map.h"

struct code_rows;

struct code_rows *code_rows_new(const struct merge *merge);
void code_rows_free(struct code_rows *code);
DEFINE_AUTO(code_rows, code_rows_free)

/* The context and the type are the total's. Nodes and locations are of the profile being added. */
void code_rows_take_sample(struct code_rows *code, const struct sample *sample);
void code_rows_take_edge(struct code_rows *code, const struct edge *edge);
/* Also adds the outer callers of a profile that was itself summed so. */
void code_rows_add(struct code_rows *code);
