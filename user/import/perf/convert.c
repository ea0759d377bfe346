#include "import/perf/convert.h"

#include <inttypes.h>

#include "import/perf/naming.h"
#include "import/perf/summary.h"
#include "profile/builder.h"
#include "profile/labels.h"

struct conversion {
	const struct perf_recording *recording;
	struct perf_naming naming;
	/* Each maps the tally's rows to the profile's. */
	uint32_t *contexts; /* NOT_FOUND for a source of another event */
	uint32_t *nodes;    /* until then, 1 for a node that is wanted */
};

static void conversion_free(struct conversion *conversion)
{
	for (uint32_t i = 0; i < conversion->recording->machine.dsos.len; i++)
		vec_free(&conversion->naming.wanted[i]);
	free(conversion->naming.wanted);
	free(conversion->naming.locations);
	free(conversion->contexts);
	free(conversion->nodes);
}

static uint32_t add_context(struct profile *profile, const struct perf_header *header,
                            const struct sample_source *source)
{
	auto_buffer struct buffer labels = { 0 };
	/* These are perf's names for the idle task, and for a thread whose name it never saw. */
	auto_free char *stand_in =
		source->tid ? must_asprintf(":%" PRId32, source->tid) : must_strdup("swapper");
	struct sampled_thread thread = {
		.period = profile->recording.period,
		.pid = source->pid == UINT32_MAX ? 0 : source->pid,
		.comm = source->comm ? header_text(header, source->comm) : stand_in,
		.program = header_text(header, source->program),
		.cgroup = header_text(header, source->cgroup),
	};

	if (header->host)
		labels_set(&labels, "host", header_text(header, header->host));
	thread.labels = labels.data;
	return builder_add_context(profile, &thread);
}

static void add_contexts(const struct conversion *conversion)
{
	const struct perf_recording *recording = conversion->recording;
	uint32_t *context = conversion->contexts;

	vec_each (source, &recording->tally.sources)
		*context++ = recording->header.events.all.at[source->event].is_chosen
		                     ? add_context(conversion->naming.profile, &recording->header,
		                                   source)
		                     : NOT_FOUND;
}

static void want_place(const struct perf_naming *naming, uint32_t place)
{
	if (place == NOT_FOUND || naming->locations[place])
		return;
	naming->locations[place] = 1;
	vec_push(&naming->wanted[naming->recording->tally.places.all.at[place].dso], place);
}

/* Marks the nodes and places that the chosen event refers to. */
static void find_wanted(const struct conversion *conversion)
{
	const struct tally *tally = &conversion->recording->tally;
	const struct perf_naming *naming = &conversion->naming;

	vec_each (stack, &tally->stacks) {
		if (conversion->contexts[stack->source] == NOT_FOUND)
			continue;
		want_place(naming, stack->leaf);
		for (uint32_t node = stack->callers; node && !conversion->nodes[node];
		     node = tally->calls.nodes.at[node].caller) {
			conversion->nodes[node] = 1;
			want_place(naming, tally->calls.nodes.at[node].location);
		}
	}
	vec_each (branch, &tally->branches) {
		if (conversion->contexts[branch->source] == NOT_FOUND)
			continue;
		want_place(naming, branch->from);
		want_place(naming, branch->to);
		want_place(naming, branch->range_end);
	}
}

static void add_stacks(const struct conversion *conversion)
{
	const struct tally *tally = &conversion->recording->tally;
	const uint32_t *locations = conversion->naming.locations;
	struct profile *profile = conversion->naming.profile;
	uint32_t *nodes = conversion->nodes;

	for (uint32_t i = 1; i < tally->calls.nodes.len; i++)
		if (nodes[i])
			nodes[i] =
				builder_add_callee(profile, nodes[tally->calls.nodes.at[i].caller],
			                           locations[tally->calls.nodes.at[i].location]);
	vec_each (stack, &tally->stacks) {
		struct counted_stack counted = {
			.context = conversion->contexts[stack->source],
			.locations = &locations[stack->leaf],
			.depth = 1,
			.callers = nodes[stack->callers],
			.cut = stack->cut,
			.sums = { .count = stack->count, .value = stack->total_period },
		};

		if (counted.context != NOT_FOUND)
			builder_add_stack(profile, &counted);
	}
}

static void add_edges(const struct conversion *conversion)
{
	const uint32_t *locations = conversion->naming.locations;

	vec_each (branch, &conversion->recording->tally.branches) {
		struct edge edge = { .context = conversion->contexts[branch->source],
			             .kind = EDGE_BRANCH,
			             .from = locations[branch->from],
			             .to = locations[branch->to],
			             .count = branch->count,
			             .mispredicted = branch->mispredicted };

		if (edge.context == NOT_FOUND)
			continue;
		profile_add_edge(conversion->naming.profile, edge);
		if (branch->range_end == NOT_FOUND)
			continue;
		edge.kind = EDGE_RANGE;
		edge.from = edge.to;
		edge.to = locations[branch->range_end];
		edge.mispredicted = 0;
		profile_add_edge(conversion->naming.profile, edge);
	}
}

struct error *perf_recording_convert(struct perf_recording *recording,
                                     const struct import_options *options, int root,
                                     struct notes *notes, struct profile **out)
{
	const struct tally *tally = &recording->tally;
	const struct perf_event *event = NULL;

	TRY(events_choose(&recording->header.events, options->event, recording->name, notes,
	                  &event));

	AUTO(profile) profile = profile_new();
	__attribute__((cleanup(conversion_free))) struct conversion conversion = {
		.recording = recording,
		.naming = { .recording = recording,
		            .options = options,
		            .root = root,
		            .notes = notes,
		            .profile = profile,
		            .wanted = must_calloc(recording->machine.dsos.len, sizeof(place_list)),
		            .locations = must_calloc(tally->places.all.len, sizeof(uint32_t)) },
		.contexts = must_calloc(tally->sources.len, sizeof(uint32_t)),
		.nodes = must_calloc(tally->calls.nodes.len, sizeof(uint32_t)),
	};

	summary_fill(profile, recording, event);
	summary_note_gaps(profile, recording, event, notes);
	add_contexts(&conversion);
	find_wanted(&conversion);

	struct perf_kernel *kernel = prepare_kernel_names(&conversion.naming);

	name_files(&conversion.naming);
	name_kernel_code(kernel);
	name_anonymous_code(&conversion.naming);
	add_stacks(&conversion);
	add_edges(&conversion);
	*out = take(profile);
	return NULL;
}
