#include "collect/generation_pair.h"

#include <errno.h>

struct error *generation_pair_new(struct generation_pair *pair, struct generation_plan plan)
{
	TRY(generation_new(plan, &pair->current));
	return generation_new(plan, &pair->spare);
}

void generation_pair_free(struct generation_pair *pair)
{
	generation_free(pair->current);
	generation_free(pair->spare);
}

/* The kernel ends an update of a map-in-map with a grace period, which is the wait that we need. */
struct error *generation_pair_swap(struct generation_pair *pair, struct tallyprof_bpf *bpf)
{
	struct generation *next = pair->spare;
	uint32_t zero = 0;

	if (bpf_map_update_elem(bpf_map__fd(bpf->maps.generations), &zero, &next->fd, BPF_ANY))
		return error_os(errno, "swap the BPF maps");
	pair->spare = pair->current;
	pair->current = next;
	return NULL;
}
