#include "fleet/memory_plan.h"

#include <malloc.h>
#include <sys/sysinfo.h>

#include "base/units.h"
#include "collect/generation.h"

/* Our processes' code and stacks, the TLS library, and the kernel's maps of fixed size. */
#define FIXED_BYTES (32 * MIB)
/* What the kernel keeps for us with each thread of the host. */
#define BYTES_PER_THREAD 512
/* The sampler's working memory and caches: three maps of up to 32 KiB. */
#define BYTES_PER_CPU (96 * KIB)
/* The least that is worth running with, beside the count maps. */
#define MIN_BYTES (64 * MIB)
/* A window is also there as its last slice, as a file's bytes, and in a sender. */
#define COPIES_OF_WINDOW 4
/* Profiles always have this part of the limit, so that names cannot crowd out samples. */
#define PARTS_OF_LIMIT 4
/* A block of this size goes back to the system when it is freed. */
#define MAPPED_BYTES (128 * KIB)

void memory_plan_start(struct memory_plan *plan, const struct collector_options *options,
                       struct notes *notes)
{
	uint64_t least =
		MIN_BYTES +
		2 * (options->map_size ?: generation_default_size(options->event.frequency));

	plan->asked = options->memory_limit;
	plan->cpus = get_nprocs_conf();
	if (plan->asked < least)
		notes_add(notes, "the agent needs %s, so --memory-limit bounds only its profiles",
		          format_size(least).text);
	budget_set_limit(plan->asked < least ? least : plan->asked);
	mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES);
}

uint64_t memory_plan_update(struct memory_plan *plan, uint64_t largest, size_t pulls)
{
	uint64_t copies = COPIES_OF_WINDOW + pulls, reserve = budget_limit() / PARTS_OF_LIMIT;
	struct sysinfo host = { 0 };

	sysinfo(&host);
	charge_set(&plan->fixed, FIXED_BYTES + plan->cpus * BYTES_PER_CPU +
	                                 (uint64_t)host.procs * BYTES_PER_THREAD);
	if (plan->profiles.bytes < reserve)
		charge_set(&plan->profiles, reserve);

	uint64_t room = plan->profiles.bytes + budget_room(), needed = copies * largest;

	needed = needed < room ? needed : room;
	charge_set(&plan->profiles, needed > reserve ? needed : reserve);
	return room / copies < plan->asked ? room / copies : plan->asked;
}
