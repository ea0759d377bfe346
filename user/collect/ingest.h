/* Adds a drained generation to the profile. */
#pragma once

#include "collect/file_registry.h"
#include "collect/generation.h"
#include "collect/jit_names.h"

struct ingest;

struct ingest *ingest_new(struct tallyprof_bpf *bpf, struct profile *profile,
                          struct file_registry *files, struct jit_names *jit,
                          const text_list *labels);
void ingest_free(struct ingest *ingest);
void ingest_generation(struct ingest *ingest, const struct generation *generation, uint64_t period);
