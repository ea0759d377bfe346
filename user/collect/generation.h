/* One generation of counts (see bpf/counts.bpf.h), mapped into our memory. */
#pragma once

#include <stdint.h>

#include "abi.h"
#include "base/error.h"

struct generation {
	struct generation_layout layout;
	int fd;
	char *memory;
};

/* A size that holds some seconds of samples on every CPU even if no two are alike. */
uint64_t generation_default_size(uint64_t hz);
/* Its tables take at most `bytes`. */
struct error *generation_new(uint64_t bytes, struct generation **out);
void generation_free(struct generation *generation);

/* Summed over the CPUs. May be read while the sampler runs. */
struct cpu_totals generation_totals(const struct generation *generation);

/* Whether it is half full. May be read while the sampler runs. */
bool generation_wants_drain(const struct generation *generation);

/* The rest is only for a generation that is not in use. */
static inline const struct count_slot *generation_counts(const struct generation *generation)
{
	return (const struct count_slot *)(generation->memory + generation->layout.counts_at);
}
/* All of a slot's callers, innermost first. 0 if they were not stored. */
size_t generation_callers(const struct generation *generation, const struct count_slot *slot,
                          const __u64 **frames);
void generation_clear(struct generation *generation);
