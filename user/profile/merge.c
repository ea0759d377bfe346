#include "profile/merge.h"

#include <string.h>

/* For each row of the profile being added, its index in the total. */
struct merge {
	struct profile *total;
	const struct profile *more;
	uint32_t *strings, *binaries, *functions, *sites, *locations, *nodes, *contexts;
};

static uint32_t *new_map(uint32_t rows)
{
	return must_calloc(rows, sizeof(uint32_t));
}

static uint32_t common_text(const struct merge *merge, uint32_t ours, uint32_t theirs)
{
	return ours == merge->strings[theirs] ? ours : profile_string(merge->total, "(several)");
}

static void merge_recording(const struct merge *merge)
{
	struct recording *total = &merge->total->recording;
	const struct recording *more = &merge->more->recording;

	total->target = common_text(merge, total->target, more->target);
	total->host = common_text(merge, total->host, more->host);
	total->kernel = common_text(merge, total->kernel, more->kernel);
	if (more->period < total->period) {
		total->period = more->period;
		total->frequency = more->frequency;
	}
	total->start_ns = more->start_ns < total->start_ns ? more->start_ns : total->start_ns;
	total->end_ns = more->end_ns > total->end_ns ? more->end_ns : total->end_ns;
	total->duration_ns += more->duration_ns;
	total->taken += more->taken;
	total->expected += more->expected;
	total->cpu_time_ns += more->cpu_time_ns;
	total->unfollowed_tasks += more->unfollowed_tasks;
	total->is_checkpoint |= more->is_checkpoint;
	total->tables.built += more->tables.built;
	total->tables.cpu_time_ns += more->tables.cpu_time_ns;
	if (more->tables.peak_bytes > total->tables.peak_bytes)
		total->tables.peak_bytes = more->tables.peak_bytes;
	vec_each (loss, &merge->more->losses)
		profile_add_loss(merge->total, profile_text(merge->more, loss->reason),
		                 loss->count);
}

static void merge_binaries(const struct merge *merge)
{
	struct profile *total = merge->total;

	for (uint32_t i = 0; i < merge->more->binaries.len; i++) {
		struct binary binary = merge->more->binaries.at[i];

		binary.id = merge->strings[binary.id];
		binary.path = merge->strings[binary.path];
		merge->binaries[i] = table_intern(&total->binaries, binary);
		total->binaries.at[merge->binaries[i]].flags |= binary.flags;
	}
	vec_each (row, &merge->more->segments)
		table_intern(&total->segments, { merge->binaries[row->binary], row->segment });
}

/* Unnamed, named by a symbol, or named by debug information. */
static int detail_of(const struct profile *profile, uint32_t site)
{
	return !site ? 0 : profile->sites.at[site].file ? 2 : 1;
}

static void merge_locations(const struct merge *merge)
{
	struct profile *total = merge->total;
	const struct profile *more = merge->more;

	for (uint32_t i = 0; i < more->functions.len; i++) {
		struct function function = more->functions.at[i];

		function.name = merge->strings[function.name];
		merge->functions[i] = table_intern(&total->functions, function);
	}
	for (uint32_t i = 1; i < more->sites.len; i++) {
		struct site site = more->sites.at[i];

		site.inlined_at = merge->sites[site.inlined_at];
		site.function = merge->functions[site.function];
		site.file = merge->strings[site.file];
		merge->sites[i] = table_intern(&total->sites, site);
	}
	for (uint32_t i = 0; i < more->locations.len; i++) {
		struct location location = more->locations.at[i];

		location.binary = merge->binaries[location.binary];
		location.site = merge->sites[location.site];
		merge->locations[i] = table_intern(&total->locations, location);

		uint32_t *site = &total->locations.at[merge->locations[i]].site;

		if (detail_of(total, location.site) > detail_of(total, *site))
			*site = location.site;
	}
}

static void merge_samples(const struct merge *merge)
{
	struct profile *total = merge->total;
	const struct profile *more = merge->more;

	for (uint32_t i = 1; i < more->nodes.len; i++) {
		struct node node = { merge->nodes[more->nodes.at[i].caller],
			             merge->locations[more->nodes.at[i].location] };

		merge->nodes[i] = table_intern(&total->nodes, node);
	}
	for (uint32_t i = 0; i < more->contexts.len; i++) {
		struct context context = more->contexts.at[i];

		context.comm = merge->strings[context.comm];
		context.cgroup = merge->strings[context.cgroup];
		merge->contexts[i] = table_intern(&total->contexts, context);
	}
	vec_each (theirs, &more->samples) {
		struct sample sample = *theirs;

		sample.context = merge->contexts[sample.context];
		sample.node = merge->nodes[sample.node];
		profile_add_sample(total, sample);
	}
}

struct error *profile_merge(struct profile *total, const struct profile *more)
{
	const char *ours = profile_text(total, total->recording.event);
	const char *theirs = profile_text(more, more->recording.event);

	if (strcmp(ours, theirs) != 0)
		return error_new("it counts %s, which cannot be added to %s; give captures of one "
		                 "event",
		                 theirs, ours);

	auto_free uint32_t *strings = new_map(more->strings.rows.len);
	auto_free uint32_t *binaries = new_map(more->binaries.len);
	auto_free uint32_t *functions = new_map(more->functions.len);
	auto_free uint32_t *sites = new_map(more->sites.len);
	auto_free uint32_t *locations = new_map(more->locations.len);
	auto_free uint32_t *nodes = new_map(more->nodes.len);
	auto_free uint32_t *contexts = new_map(more->contexts.len);
	struct merge merge = { total, more,      strings, binaries, functions,
		               sites, locations, nodes,   contexts };

	for (uint32_t i = 0; i < more->strings.rows.len; i++)
		strings[i] = profile_string(total, profile_text(more, i));
	merge_recording(&merge);
	merge_binaries(&merge);
	merge_locations(&merge);
	merge_samples(&merge);
	return NULL;
}
