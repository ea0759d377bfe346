/* The two generations of counts: the sampler fills one while the other is drained. */
#pragma once

#include "collect/generation.h"
#include "collect/programs.h"

struct generation_pair {
	struct generation *current, *spare;
};

/* The sampler has neither until the first swap. Free the pair even if this fails. */
struct error *generation_pair_new(struct generation_pair *pair, struct generation_plan plan);
void generation_pair_free(struct generation_pair *pair);
/* Makes the spare one current. Returns once no BPF program is still writing to the other. */
struct error *generation_pair_swap(struct generation_pair *pair, struct tallyprof_bpf *bpf);
