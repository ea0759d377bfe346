/* Decodes a drained generation's slots into stacks and edges, for the profile's builder. */
#pragma once

#include "collect/generation.h"
#include "symbolize/symbolizer.h"

struct ingest;

/* Adds to the symbolizers' profile. labels are KEY=VALUE pairs for every sample. */
struct ingest *ingest_new(struct symbolizers *symbolizers, const text_list *labels);
/* Accepts NULL. */
void ingest_free(struct ingest *ingest);
void ingest_generation(struct ingest *ingest, const struct generation *generation, uint64_t period);
