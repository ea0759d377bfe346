#include "collect/ingest.h"

#include "collect/kernel_names.h"
#include "collect/service.h"
#include "os/cgroups.h"
#include "profile/labels.h"

struct cgroup_name {
	uint64_t id;
	uint64_t path;
};

struct known_context {
	struct context_key key;
	uint64_t context;
};

struct ingest {
	const text_list *labels;
	struct profile *profile;
	struct file_registry *files;
	struct jit_names *jit;
	struct kernel_names *kernel;
	char *cgroup_mount;
	/* For one generation, since the rate may fall, and cgroups come and go: */
	uint64_t period;
	TABLE(struct cgroup_name) cgroups;
	TABLE(struct known_context) contexts;
};

static const char *const loss_names[LOSS_REASONS] = {
	[LOSS_MAP_FULL] = "map_full",
};

struct ingest *ingest_new(struct tallyprof_bpf *bpf, struct profile *profile,
                          struct file_registry *files, struct jit_names *jit,
                          const text_list *labels)
{
	struct ingest *ingest = must_calloc(1, sizeof(*ingest));

	ingest->profile = profile;
	ingest->files = files;
	ingest->jit = jit;
	ingest->kernel = kernel_names_new(bpf, profile);
	ingest->cgroup_mount = cgroup_mount_point();
	ingest->labels = labels;
	table_init(&ingest->cgroups, path);
	table_init(&ingest->contexts, context);
	return ingest;
}

void ingest_free(struct ingest *ingest)
{
	if (!ingest)
		return;
	kernel_names_free(ingest->kernel);
	free(ingest->cgroup_mount);
	free(ingest);
}

static uint32_t cgroup_name(struct ingest *ingest, uint64_t id)
{
	struct cgroup_name *known = table_row(&ingest->cgroups, { id, NOT_FOUND });

	if (known->path == NOT_FOUND) {
		auto_free char *path =
			ingest->cgroup_mount ? cgroup_path_of(ingest->cgroup_mount, id) : NULL;

		known->path = profile_string(ingest->profile, path);
	}
	return known->path;
}

static uint32_t context_of(struct ingest *ingest, const struct context_key *key)
{
	struct known_context *known = table_row(&ingest->contexts, { *key, NOT_FOUND });
	struct profile *profile = ingest->profile;
	auto_buffer struct buffer labels = { 0 };

	if (known->context != NOT_FOUND)
		return known->context;

	struct context context = {
		.period = ingest->period,
		.pid = key->pid,
		.comm = strings_intern_bytes(&profile->strings, key->comm, sizeof(key->comm)),
		.cgroup = cgroup_name(ingest, key->cgroup),
		.program =
			strings_intern_bytes(&profile->strings, key->program, sizeof(key->program)),
		.is_init = key->is_init,
	};

	labels_set(&labels, "host", profile_text(profile, profile->recording.host));
	service_add_labels(&labels, profile_text(profile, context.cgroup),
	                   profile_text(profile, context.program));
	vec_each (pair, ingest->labels)
		labels_set_pair(&labels, *pair);
	context.labels = profile_string(profile, labels.data);
	known->context = table_intern(&profile->contexts, context);
	return known->context;
}

static uint32_t locate(struct ingest *ingest, uint32_t pid, uint64_t frame)
{
	if (frame & FRAME_KERNEL)
		return kernel_names_locate(ingest->kernel, frame);
	if (!(frame & FRAME_ANONYMOUS))
		return file_registry_locate(ingest->files, frame);
	if (!(frame & FRAME_UNMAPPED))
		return jit_names_locate(ingest->jit, pid, frame & FRAME_ADDRESS_MASK);

	uint32_t binary = profile_add_local(ingest->profile, "[unmapped]", "[unmapped]", 0);

	return table_intern(&ingest->profile->locations, { .binary = binary });
}

/* frames are innermost first, and are called from the stack `node`. */
static uint32_t add_frames(struct ingest *ingest, uint32_t pid, uint32_t node, const __u64 *frames,
                           size_t count)
{
	while (count--) {
		struct node inner = { node, locate(ingest, pid, frames[count]) };

		node = table_intern(&ingest->profile->nodes, inner);
	}
	return node;
}

/* Whether the frames mean the same in every process. */
static bool are_all_in_files(const __u64 *frames, size_t count)
{
	while (count--)
		if ((frames[count] & (FRAME_KERNEL | FRAME_ANONYMOUS)) == FRAME_ANONYMOUS)
			return false;
	return true;
}

/* chain_nodes has, by count_slot.chain, the callers' node if it is known yet. */
static void add_slot(struct ingest *ingest, const struct generation *generation,
                     const struct count_slot *slot, uint32_t *chain_nodes)
{
	struct profile *profile = ingest->profile;
	const struct count_key *key = &slot->key;
	uint32_t pid = key->context.pid;
	struct sample sample = {
		.context = context_of(ingest, &key->context),
		.running = key->running,
		.cut = key->cut,
		.sums = { slot->count, slot->running, slot->runnable, slot->busy, slot->real_time },
	};
	const __u64 *callers = NULL;
	size_t count = generation_callers(generation, slot, &callers);

	if (count) {
		if (!chain_nodes[slot->chain] || !are_all_in_files(callers, count))
			chain_nodes[slot->chain] = add_frames(ingest, pid, 0, callers, count);
		sample.node = chain_nodes[slot->chain];
	} else {
		sample.node = add_frames(ingest, pid, 0, &key->caller, key->caller != 0);
		sample.cut = key->has_chain ? CUT_MAP_FULL : sample.cut;
	}
	sample.node = add_frames(ingest, pid, sample.node, &key->leaf, 1);
	profile_add_sample(profile, sample);
}

static void add_edges(struct ingest *ingest, const struct generation *generation)
{
	const struct edge_slot *slots = generation_edges(generation);

	ingest->profile->recording.edges_lost += generation_header(generation)->edges_lost;
	for (const struct edge_slot *slot = slots; slot < slots + generation->layout.edges;
	     slot++) {
		if (!slot->hash)
			continue;

		struct edge edge = { context_of(ingest, &slot->context),
			             slot->is_branch ? EDGE_BRANCH : EDGE_RANGE,
			             .count = slot->count, .mispredicted = slot->mispredicted };

		edge.from = locate(ingest, 0, slot->from);
		edge.to = locate(ingest, 0, slot->to);
		profile_add_edge(ingest->profile, edge);
	}
}

void ingest_generation(struct ingest *ingest, const struct generation *generation, uint64_t period)
{
	const struct count_slot *slots = generation_counts(generation);
	struct cpu_totals totals = generation_totals(generation);
	auto_free uint32_t *chain_nodes =
		must_calloc(generation->layout.slots + 1, sizeof(uint32_t));

	ingest->period = period;
	ingest->profile->recording.taken += totals.taken;
	for (int reason = 0; reason < LOSS_REASONS; reason++)
		profile_add_loss(ingest->profile, loss_names[reason], totals.lost[reason]);
	for (size_t i = 0; totals.taken && i < generation->layout.slots; i++)
		if (slots[i].hash)
			add_slot(ingest, generation, &slots[i], chain_nodes);
	add_edges(ingest, generation);
	kernel_names_forget(ingest->kernel);
	table_free(&ingest->cgroups);
	table_free(&ingest->contexts);
	file_registry_report_use(ingest->files);
	jit_names_sweep(ingest->jit);
}
