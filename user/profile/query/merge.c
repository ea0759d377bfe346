#include "profile/query/merge.h"

#include <string.h>

#include "profile/builder.h"
#include "profile/digest.h"
#include "profile/labels.h"
#include "profile/query/merge_recording.h"

/* In the map of contexts. */
#define LEFT_OUT UINT32_MAX

/* The maps give, for each row of the profile being added, 1 + its index in the total, or 0. */
struct merge {
	struct profile *total;
	const struct profile *more;
	const struct filter *filter;
	uint32_t *strings, *binaries, *sites, *locations, *nodes, *contexts;
	uint16_t *types;            /* these are plain indexes */
	bool *is_in_program;        /* by binary */
	bool *is_walked, *is_noted; /* by node and by location, for note_outer_callers */
};

static uint32_t map_string(const struct merge *merge, uint32_t index)
{
	if (!merge->strings[index])
		merge->strings[index] =
			1 + profile_string(merge->total, profile_text(merge->more, index));
	return merge->strings[index] - 1;
}

static uint32_t map_binary(const struct merge *merge, uint32_t index)
{
	struct profile *total = merge->total;
	struct binary binary = merge->more->binaries.at[index];

	if (merge->binaries[index])
		return merge->binaries[index] - 1;
	binary.id = map_string(merge, binary.id);
	binary.path = map_string(merge, binary.path);

	uint32_t known = total->binaries.len, ours = table_intern(&total->binaries, binary);

	total->binaries.at[ours].flags |= binary.flags;
	if (strcmp(profile_text(total, binary.path), profile_path(total, ours)) < 0)
		total->binaries.at[ours].path = binary.path;
	if (ours == known)
		vec_each (row, &merge->more->segments)
			if (row->binary == index)
				table_intern(&total->segments,
				             { .binary = ours, .segment = row->segment });
	merge->binaries[index] = 1 + ours;
	return ours;
}

static uint32_t map_site(const struct merge *merge, uint32_t index)
{
	if (index && !merge->sites[index]) {
		struct site site = merge->more->sites.at[index];
		struct function function = merge->more->functions.at[site.function];

		site.inlined_at = map_site(merge, site.inlined_at);
		function.name = map_string(merge, function.name);
		site.function = table_intern(&merge->total->functions, function);
		site.file = map_string(merge, site.file);
		merge->sites[index] = 1 + table_intern(&merge->total->sites, site);
	}
	return index ? merge->sites[index] - 1 : 0;
}

/* Unnamed, named by a symbol, or named by debug information. */
static int detail_of(const struct profile *profile, uint32_t site)
{
	return !site ? 0 : profile->sites.at[site].file ? 2 : 1;
}

static bool is_better_name(const struct merge *merge, uint32_t theirs, uint32_t ours)
{
	int gain = detail_of(merge->more, theirs) - detail_of(merge->total, ours);

	return gain ? gain > 0 : digest_site(merge->more, theirs) < digest_site(merge->total, ours);
}

/*
 * Code that no compiler will see becomes one location for each binary and kind. The rest keep the
 * first name that they get, since only messages and checks use it.
 */
static uint32_t add_code_location(const struct merge *merge, const struct location *theirs)
{
	struct location key = { .binary = map_binary(merge, theirs->binary), .kind = theirs->kind };
	bool is_wanted =
		merge->is_in_program[theirs->binary] || !merge->filter->program.is_complete;

	if (location_has_address(theirs) && is_wanted)
		key.offset = theirs->offset;
	else if (location_has_address(theirs))
		key.kind = location_is_in_kernel(theirs) ? LOCATION_KERNEL_FUNCTION
		                                         : LOCATION_ANONYMOUS;

	uint32_t ours = table_intern(&merge->total->locations, key);

	if (location_has_address(&key) && !merge->total->locations.at[ours].site)
		merge->total->locations.at[ours].site = map_site(merge, theirs->site);
	return ours;
}

static uint32_t map_location(const struct merge *merge, uint32_t index)
{
	if (!merge->locations[index] && merge->filter->code_only)
		merge->locations[index] =
			1 + add_code_location(merge, &merge->more->locations.at[index]);
	if (!merge->locations[index]) {
		const struct location *theirs = &merge->more->locations.at[index];
		struct location key = { .offset = theirs->offset, .kind = theirs->kind };

		key.binary = map_binary(merge, theirs->binary);
		key.key_site = key.site = map_site(merge, theirs->key_site);

		uint32_t ours = table_intern(&merge->total->locations, key);

		if (is_better_name(merge, theirs->site, merge->total->locations.at[ours].site))
			merge->total->locations.at[ours].site = map_site(merge, theirs->site);
		merge->locations[index] = 1 + ours;
	}
	return merge->locations[index] - 1;
}

static uint32_t add_node(const struct merge *merge, uint32_t caller, uint32_t theirs)
{
	struct node node = { .caller = caller,
		             .location =
		                     map_location(merge, merge->more->nodes.at[theirs].location) };

	return table_intern(&merge->total->nodes, node);
}

static uint32_t map_node(const struct merge *merge, uint32_t index)
{
	if (index && !merge->nodes[index])
		merge->nodes[index] =
			1 + add_node(merge, map_node(merge, merge->more->nodes.at[index].caller),
		                     index);
	return index ? merge->nodes[index] - 1 : 0;
}

/* Only the innermost frames of a stack. Sets *cut if there were more. */
static uint32_t map_innermost(const struct merge *merge, uint32_t index, uint64_t frames,
                              uint16_t *cut)
{
	if (index && !frames)
		*cut = CUT_DEPTH;
	if (!index || !frames)
		return 0;
	return add_node(merge,
	                map_innermost(merge, merge->more->nodes.at[index].caller, frames - 1, cut),
	                index);
}

static void note_outer_caller(const struct merge *merge, uint32_t location)
{
	if (!merge->is_noted[location])
		table_intern(&merge->total->outer_callers, map_location(merge, location));
	merge->is_noted[location] = true;
}

static void note_outer_callers(const struct merge *merge, uint32_t leaf)
{
	const struct node *nodes = merge->more->nodes.at;

	for (uint32_t node = nodes[leaf].caller; node && !merge->is_walked[node];
	     node = nodes[node].caller) {
		merge->is_walked[node] = true;
		note_outer_caller(merge, nodes[node].location);
	}
}

static void map_stack(const struct merge *merge, struct sample *sample)
{
	const struct filter *filter = merge->filter;

	if (filter->code_only) {
		uint16_t cut;

		if (!filter->max_depth || filter->max_depth > CODE_DEPTH)
			note_outer_callers(merge, sample->node);
		sample->node = map_innermost(merge, sample->node,
		                             filter->max_depth == 1 ? 1 : CODE_DEPTH, &cut);
		sample->cut = CUT_NONE;
	} else if (filter->max_depth) {
		sample->node = map_innermost(merge, sample->node, filter->max_depth, &sample->cut);
	} else {
		sample->node = map_node(merge, sample->node);
	}
}

static uint32_t map_labels(const struct merge *merge, uint32_t index)
{
	auto_buffer struct buffer labels = { 0 };

	if (!merge->filter->drop_labels.len)
		return map_string(merge, index);
	buffer_puts(&labels, profile_text(merge->more, index));
	vec_each (key, &merge->filter->drop_labels)
		labels_set(&labels, *key, NULL);
	return profile_string(merge->total, buffer_text(&labels));
}

static struct context reduce_context(const struct merge *merge, struct context context)
{
	unsigned drop = merge->filter->drop;
	uint32_t program = map_string(merge, context.program);

	if (merge->filter->code_only)
		return (struct context){ .period = context.period,
			                 .comm = program,
			                 .program = program };
	context.pid = drop & DROP_PID ? 0 : context.pid;
	context.comm = drop & DROP_THREAD ? program : map_string(merge, context.comm);
	context.cgroup = drop & DROP_CGROUP ? 0 : map_string(merge, context.cgroup);
	context.program = program;
	context.labels = map_labels(merge, context.labels);
	context.is_init &= !(drop & DROP_LOAD);
	return context;
}

/* NOT_FOUND if the filter leaves it out. */
static uint32_t map_context(const struct merge *merge, uint32_t index)
{
	const struct context *context = &merge->more->contexts.at[index];

	if (!merge->contexts[index])
		merge->contexts[index] = filter_keeps_context(merge->filter, merge->more, context)
		                                 ? 1 + table_intern(&merge->total->contexts,
		                                                    reduce_context(merge, *context))
		                                 : LEFT_OUT;
	return merge->contexts[index] == LEFT_OUT ? NOT_FOUND : merge->contexts[index] - 1;
}

static bool is_wanted(const struct merge *merge, uint32_t location)
{
	return filter_wants_binary(merge->filter, merge->more,
	                           merge->more->locations.at[location].binary);
}

static bool keeps_stack(const struct merge *merge, uint32_t node)
{
	for (; node && merge->filter->build_ids.len; node = merge->more->nodes.at[node].caller)
		if (is_wanted(merge, merge->more->nodes.at[node].location))
			return true;
	return !merge->filter->build_ids.len;
}

/* In the order of their first samples, which a canonical profile relies on. */
static struct error *map_types(const struct merge *merge)
{
	const struct profile *more = merge->more;

	if (more->sample_types.len == 1 || merge->filter->event_only)
		return NULL;
	vec_each (sample, &more->samples) {
		const struct sample_type *type = &more->sample_types.at[sample->type];

		if (sample->type != EVENT_SAMPLE_TYPE && !merge->types[sample->type])
			TRY(builder_add_type(merge->total, profile_text(more, type->name),
			                     profile_text(more, type->unit),
			                     &merge->types[sample->type]));
	}
	return NULL;
}

static void merge_samples(const struct merge *merge)
{
	const struct filter *filter = merge->filter;

	vec_each (theirs, &merge->more->samples) {
		struct sample sample = *theirs;
		bool is_of_event = sample.type == EVENT_SAMPLE_TYPE;

		if (!is_of_event && filter->event_only)
			continue;
		sample.context =
			filter_keeps_load(filter, sample.running) && keeps_stack(merge, sample.node)
				? map_context(merge, sample.context)
				: NOT_FOUND;
		if (sample.context == NOT_FOUND) {
			merge->total->recording.filtered += is_of_event ? sample.sums.count : 0;
			continue;
		}
		if (is_of_event && merge->is_in_program[profile_leaf(merge->more, theirs)->binary])
			merge->total->program_samples += sample.sums.count;
		map_stack(merge, &sample);
		sample.running = filter->drop & DROP_LOAD || filter->code_only ? 0 : sample.running;
		sample.type = merge->types[sample.type];
		profile_add_sample(merge->total, sample);
	}
	vec_each (location, &merge->more->outer_callers)
		note_outer_caller(merge, *location);
}

/* An edge has no load of its own, so a filter on load leaves none. */
static void merge_edges(const struct merge *merge)
{
	vec_each (theirs, &merge->more->edges) {
		struct edge edge = *theirs;

		if (merge->filter->min_load ||
		    (merge->filter->build_ids.len && !is_wanted(merge, edge.from) &&
		     !is_wanted(merge, edge.to)) ||
		    map_context(merge, edge.context) == NOT_FOUND)
			continue;
		edge.context = map_context(merge, edge.context);
		edge.from = map_location(merge, edge.from);
		edge.to = map_location(merge, edge.to);
		profile_add_edge(merge->total, edge);
	}
}

static void merge_timeline(const struct merge *merge)
{
	auto_free uint32_t *tracks = must_calloc(merge->more->tracks.len, sizeof(*tracks));

	if (!filter_keeps_timeline(merge->filter))
		return;
	for (uint32_t i = 0; i < merge->more->tracks.len; i++) {
		struct track track = merge->more->tracks.at[i];

		if (track.kind >= TRACK_PROCESS && !filter_keeps_pid(merge->filter, track.pid))
			continue;
		track.name = map_string(merge, track.name);
		tracks[i] = 1 + table_intern(&merge->total->tracks, track);
	}
	vec_each (step, &merge->more->steps)
		if (tracks[step->track])
			table_intern(&merge->total->steps, { .track = tracks[step->track] - 1,
			                                     .end_ns = step->end_ns,
			                                     .running = step->running,
			                                     .runnable = step->runnable });
}

struct error *profile_merge(struct profile *total, const struct profile *more,
                            const struct filter *filter)
{
	static const struct filter everything;
	const char *ours = profile_text(total, total->recording.event);
	const char *theirs = profile_text(more, more->recording.event);

	if (profile_is_blank(more))
		return NULL;
	if (!profile_is_blank(total) && strcmp(ours, theirs) != 0)
		return error_new("it counts %s, which cannot be added to %s; give captures of one "
		                 "event",
		                 theirs, ours);

	auto_free uint32_t *strings = must_calloc(more->strings.rows.len, sizeof(uint32_t));
	auto_free uint32_t *binaries = must_calloc(more->binaries.len, sizeof(uint32_t));
	auto_free uint32_t *sites = must_calloc(more->sites.len, sizeof(uint32_t));
	auto_free uint32_t *locations = must_calloc(more->locations.len, sizeof(uint32_t));
	auto_free uint32_t *nodes = must_calloc(more->nodes.len, sizeof(uint32_t));
	auto_free uint32_t *contexts = must_calloc(more->contexts.len, sizeof(uint32_t));
	auto_free bool *is_in_program = must_calloc(more->binaries.len, sizeof(bool));
	auto_free bool *is_walked = must_calloc(more->nodes.len, sizeof(bool));
	auto_free bool *is_noted = must_calloc(more->locations.len, sizeof(bool));
	uint16_t types[MAX_SAMPLE_TYPES] = { EVENT_SAMPLE_TYPE };
	struct merge merge = { .total = total,
		               .more = more,
		               .filter = filter ? filter : &everything,
		               .strings = strings,
		               .binaries = binaries,
		               .sites = sites,
		               .locations = locations,
		               .nodes = nodes,
		               .contexts = contexts,
		               .types = types,
		               .is_in_program = is_in_program,
		               .is_walked = is_walked,
		               .is_noted = is_noted };
	const struct program_builds *program = &merge.filter->program;

	for (uint32_t i = 0; i < more->binaries.len; i++)
		is_in_program[i] =
			!program->has ||
			program->has(program->context, profile_text(more, more->binaries.at[i].id));
	TRY(map_types(&merge));
	if (more->format_version > total->format_version)
		total->format_version = more->format_version;
	merge_recording(total, more);
	if (!merge.filter->code_only)
		merge_windows(total, more, merge.filter);
	merge_samples(&merge);
	merge_edges(&merge);
	merge_timeline(&merge);
	return NULL;
}
