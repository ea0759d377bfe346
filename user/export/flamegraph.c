/*
 * One HTML file that needs nothing else: the page, the stacks as JSON, and the script that draws
 * them.
 */
#include <inttypes.h>
#include <string.h>

#include "base/embed.h"
#include "base/text.h"
#include "export/export.h"
#include "profile/query/frames.h"

EMBED_TEXT(flamegraph_page, "user/export/flamegraph.html");
EMBED_TEXT(flamegraph_script, "user/export/flamegraph.js");

struct box {
	uint32_t parent, name;
};

/* The samples whose stacks end in one box of the graph, and were taken at one load. */
struct leaf {
	uint32_t box, running;
	struct measure measure;
};

struct graph {
	struct strings names;
	TABLE(struct box) boxes;      /* box 0 is the root */
	TABLE(struct leaf) leaves[2]; /* of the profile, and of its base */
};

static void add_stacks(struct graph *graph, const struct profile *profile, bool is_base,
                       bool with_load_frames)
{
	AUTO(frames) frames = frames_new(profile, with_load_frames);
	auto_vec frame_list stack = { 0 };
	/* The graph's name index, for each name index of `frames`. */
	auto_vec VEC(uint32_t) names = { 0 };

	vec_each (sample, &profile->samples) {
		const char *comm =
			profile_text(profile, profile->contexts.at[sample->context].comm);
		uint32_t box = table_intern(
			&graph->boxes,
			{ .parent = 0,
		          .name = strings_intern(&graph->names, *comm ? comm : "[unnamed]") });
		struct measure measure = measure_sample(profile, sample);

		frames_of_sample(frames, sample, &stack);
		while (!names.at || names.len < frames_count_names(frames))
			vec_push(&names,
			         strings_intern(&graph->names, frames_name(frames, names.len)));
		for (size_t i = stack.len; i-- > 0;)
			box = table_intern(&graph->boxes,
			                   { .parent = box, .name = names.at[stack.at[i].name] });
		measure_add(&table_row(&graph->leaves[is_base],
		                       { .box = box, .running = sample->running })
		                     ->measure,
		            &measure);
	}
}

/* Escapes '<' too, so that a name cannot close the script element that holds it. */
static void add_string(struct buffer *out, const char *text)
{
	auto_buffer struct buffer plain = { 0 };
	auto_buffer struct buffer json = { 0 };

	text_add_escaped(&plain, text, "");
	text_add_json(&json, buffer_text(&plain));
	for (const char *at = json.data; *at; at++)
		*at == '<' ? buffer_puts(out, "\\u003c") : buffer_putc(out, *at);
}

static void add_leaves(const struct graph *graph, bool is_base, struct buffer *out)
{
	buffer_printf(out, ",\n\"%s\":[", is_base ? "base" : "leaves");
	vec_each (leaf, &graph->leaves[is_base])
		buffer_printf(out, "%s%" PRIu32 ",%" PRIu32 ",%.0f,%.0f,%.0f",
		              leaf == graph->leaves[is_base].at ? "" : ",", leaf->box,
		              leaf->running, leaf->measure.cpu, leaf->measure.real,
		              leaf->measure.running);
	buffer_putc(out, ']');
}

static void add_data(const struct export_job *job, const struct graph *graph, struct buffer *out)
{
	const struct profile *profile = job->profile;
	bool has_real_time = profile_has_real_time(profile) &&
	                     (!job->options->base || profile_has_real_time(job->options->base));

	buffer_puts(out, "{\"title\":");
	add_string(out, profile_text(profile, profile->recording.target));
	buffer_puts(out, ",\"event\":");
	add_string(out, profile_text(profile, profile->recording.event));
	buffer_printf(out, ",\"hasRealTime\":%d,\"realTime\":%d,\n\"names\":[", has_real_time,
	              job->options->view.real_time);
	vec_each (name, &graph->names.rows) {
		buffer_puts(out, name == graph->names.rows.at ? "" : ",");
		add_string(out, name->text);
	}
	buffer_puts(out, "],\n\"boxes\":[0,0");
	for (uint32_t i = 1; i < graph->boxes.len; i++)
		buffer_printf(out, ",%" PRIu32 ",%" PRIu32, i - graph->boxes.at[i].parent,
		              graph->boxes.at[i].name);
	buffer_putc(out, ']');
	add_leaves(graph, false, out);
	add_leaves(graph, true, out);
	buffer_putc(out, '}');
}

static struct error *write_flamegraph(const struct export_job *job, struct buffer *out)
{
	struct graph graph;

	strings_init(&graph.names);
	table_init_set(&graph.boxes);
	table_init(&graph.leaves[0], measure);
	table_init(&graph.leaves[1], measure);
	table_intern(&graph.boxes, { .parent = NOT_FOUND, .name = 0 });
	add_stacks(&graph, job->profile, false, job->options->view.load_frames);
	if (job->options->base)
		add_stacks(&graph, job->options->base, true, job->options->view.load_frames);
	buffer_printf(out, "%s<script id=\"data\" type=\"application/json\">", flamegraph_page);
	add_data(job, &graph, out);
	buffer_printf(out, "</script>\n<script>\n%s</script>\n", flamegraph_script);
	strings_free(&graph.names);
	table_free(&graph.boxes);
	table_free(&graph.leaves[0]);
	table_free(&graph.leaves[1]);
	return NULL;
}

const struct format flamegraph_format = {
	.name = "flamegraph",
	.help = "an HTML page",
	.default_path = "profile.html",
	.input = INPUT_STACKS,
	.options = TAKES_BASE,
	.write = write_flamegraph,
};
