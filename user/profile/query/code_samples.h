/* Adds samples to a total by their leaves and callers alone. See filter.code_only. */
#pragma once

#include "profile/query/row_map.h"

struct code_samples;

/* This also takes over the outer callers of a profile that was itself summed so. */
struct code_samples *code_samples_new(const struct merge *merge);
void code_samples_free(struct code_samples *code);
DEFINE_AUTO(code_samples, code_samples_free)

/* The sample's context and type are the total's, and its node is that of the profile being added.
 */
void code_samples_add(struct code_samples *code, const struct sample *sample);
