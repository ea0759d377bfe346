#include "export/pprof_encoder.h"

#include <math.h>
#include <zlib.h>

#include "base/proto.h"
#include "profile/labels.h"
#include "profile/query/frames.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_DEFAULT_TYPE = 14,
};

/* Each position-independent binary gets a made-up load address, this far from the one before. */
#define MAPPING_SPACING (UINT64_C(1) << 36)
#define PAGE_MASK UINT64_C(4095)

/* In each of these tables, a row's id is its index + 1. */
struct function_key {
	uint32_t name, linkage_name, file, start_line;
};

struct mapping {
	uint32_t binary, segment; /* NOT_FOUND for all that lies outside the binary's segments */
	uint64_t start, limit, offset;
	bool has_lines;
};

struct writer {
	const struct profile *profile;
	const struct pprof_options *options;
	bool has_real_time;
	struct frames *frames;
	struct strings strings;
	TABLE(struct function_key) functions;
	TABLE(struct mapping) mappings;
	uint32_t *location_ids;  /* by location; 0 until it is written */
	TABLE(uint32_t) markers; /* their names; their ids come after those of all locations */
	uint32_t locations_written;
	struct buffer out;
};

static uint32_t text(struct writer *writer, const char *string)
{
	return strings_intern(&writer->strings, string);
}

static void add_line(struct writer *writer, struct buffer *location, uint32_t name,
                     uint32_t site_index)
{
	const struct profile *profile = writer->profile;
	const struct site *site = &profile->sites.at[site_index];
	struct function_key key = { .name = text(writer, frames_name(writer->frames, name)) };
	auto_buffer struct buffer line = { 0 };

	if (site_index) {
		key.linkage_name = text(
			writer, profile_text(profile, profile->functions.at[site->function].name));
		key.file = text(writer, profile_text(profile, site->file));
		key.start_line = profile->functions.at[site->function].start_line;
	}
	proto_uint(&line, 1, 1 + table_intern(&writer->functions, key));
	proto_uint(&line, 2, site->line);
	proto_message(location, 4, &line);
}

/* Gives the mapping's index, and the location's address in it. */
static uint32_t map_location(struct writer *writer, const struct location *location,
                             uint64_t *address)
{
	const struct profile *profile = writer->profile;
	uint64_t bias = profile->binaries.at[location->binary].base_address
	                        ? 0
	                        : (location->binary + UINT64_C(1)) * MAPPING_SPACING;
	struct mapping mapping = {
		.binary = location->binary, .segment = NOT_FOUND, .start = bias, .limit = bias
	};

	vec_each (row, &profile->segments) {
		const struct segment *segment = &row->segment;

		if (row->binary == location->binary &&
		    location->offset - segment->offset < segment->size) {
			mapping.segment = row - profile->segments.at;
			mapping.offset = segment->offset & ~PAGE_MASK;
			mapping.start = bias + segment->address - (segment->offset & PAGE_MASK);
			mapping.limit = bias + segment->address + segment->size;
		}
	}
	*address = mapping.start + location->offset - mapping.offset;

	struct mapping *known = table_row(&writer->mappings, mapping);

	known->limit = *address < known->limit ? known->limit : *address + 1;
	/* To pprof, 0 is no address. It then tells locations apart by their lines. */
	if (location->key_site)
		*address = 0;
	known->has_lines |= profile->sites.at[location->site].file != 0;
	return known - writer->mappings.at;
}

static uint32_t location_id(struct writer *writer, uint32_t index)
{
	const struct location *location = &writer->profile->locations.at[index];
	auto_buffer struct buffer message = { 0 };
	uint32_t site = location->site;
	uint64_t address;

	if (writer->location_ids[index])
		return writer->location_ids[index];
	writer->location_ids[index] = ++writer->locations_written;
	proto_uint(&message, 1, writer->location_ids[index]);
	proto_uint(&message, 2, 1 + map_location(writer, location, &address));
	proto_uint(&message, 3, address);
	do {
		add_line(writer, &message, frames_name_at(writer->frames, index, site), site);
		site = writer->profile->sites.at[site].inlined_at;
	} while (site);
	proto_message(&writer->out, PROFILE_LOCATION, &message);
	return writer->location_ids[index];
}

static uint32_t marker_id(struct writer *writer, uint32_t name)
{
	uint32_t known = writer->markers.len, index = table_intern(&writer->markers, name);
	uint32_t id = writer->profile->locations.len + 1 + index;
	auto_buffer struct buffer message = { 0 };

	if (index == known) {
		proto_uint(&message, 1, id);
		add_line(writer, &message, name, 0);
		proto_message(&writer->out, PROFILE_LOCATION, &message);
	}
	return id;
}

/* Set one of `value`, which is a string, and `number`. With neither, no label is added. */
static void add_label(struct writer *writer, struct buffer *sample, uint32_t key, uint32_t value,
                      uint64_t number)
{
	auto_buffer struct buffer label = { 0 };

	if (!value && !number)
		return;
	proto_uint(&label, 1, key);
	proto_uint(&label, 2, value);
	proto_uint(&label, 3, number);
	proto_message(sample, 3, &label);
}

static void add_labels(struct writer *writer, const struct sample *sample, struct buffer *message)
{
	const struct profile *profile = writer->profile;
	const struct context *context = &profile->contexts.at[sample->context];
	const char *labels = profile_text(profile, context->labels);

	add_label(writer, message, text(writer, "pid"), 0, context->pid);
	add_label(writer, message, text(writer, "process"),
	          text(writer, profile_text(profile, context->program)), 0);
	add_label(writer, message, text(writer, "thread"),
	          text(writer, profile_text(profile, context->comm)), 0);
	add_label(writer, message, text(writer, "load"), 0, sample->running);
	for (struct label label; labels_next(&labels, &label);) {
		uint32_t key = strings_intern_bytes(&writer->strings, label.key, label.key_size);

		add_label(writer, message, key,
		          strings_intern_bytes(&writer->strings, label.value, label.value_size), 0);
	}
}

static void add_sample(struct writer *writer, const struct sample *sample)
{
	const struct profile *profile = writer->profile;
	struct measure measure = measure_sample(writer->profile, sample);
	auto_buffer struct buffer message = { 0 };
	auto_buffer struct buffer numbers = { 0 };
	auto_vec frame_list markers = { 0 };

	for (uint32_t node = sample->node; node; node = profile->nodes.at[node].caller)
		buffer_add_uleb(&numbers, location_id(writer, profile->nodes.at[node].location));
	frames_add_markers(writer->frames, sample, &markers);
	vec_each (marker, &markers)
		buffer_add_uleb(&numbers, marker_id(writer, marker->name));
	proto_message(&message, 1, &numbers);
	if (!writer->options->is_for_push) {
		buffer_add_uleb(&numbers, measure.samples);
		add_labels(writer, sample, &message);
	}
	buffer_add_uleb(&numbers, llround(measure.cpu));
	if (writer->has_real_time)
		buffer_add_uleb(&numbers, llround(measure.real));
	proto_message(&message, 2, &numbers);
	proto_message(&writer->out, PROFILE_SAMPLE, &message);
}

static void add_type(struct writer *writer, int field, const char *type, const char *unit)
{
	auto_buffer struct buffer message = { 0 };

	proto_uint(&message, 1, text(writer, type));
	proto_uint(&message, 2, text(writer, unit));
	proto_message(&writer->out, field, &message);
}

static void add_header(struct writer *writer)
{
	const struct recording *recording = &writer->profile->recording;
	bool is_timed = profile_is_timed(writer->profile);
	const char *type = is_timed ? "cpu" : profile_text(writer->profile, recording->event);
	const char *unit = is_timed ? "nanoseconds" : "count";

	if (!writer->options->is_for_push)
		add_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
	add_type(writer, PROFILE_SAMPLE_TYPE, type, unit);
	if (writer->has_real_time)
		add_type(writer, PROFILE_SAMPLE_TYPE, "real", unit);
	add_type(writer, PROFILE_PERIOD_TYPE, type, unit);
	proto_uint(&writer->out, PROFILE_PERIOD, recording->period);
	proto_uint(&writer->out, PROFILE_TIME, recording->start_ns);
	proto_uint(&writer->out, PROFILE_DURATION, recording->duration_ns);
	proto_uint(&writer->out, PROFILE_DEFAULT_TYPE,
	           text(writer, writer->options->view.real_time ? "real" : type));
}

static void add_mapping(struct writer *writer, const struct mapping *mapping)
{
	const struct binary *binary = &writer->profile->binaries.at[mapping->binary];
	auto_buffer struct buffer message = { 0 };

	proto_uint(&message, 1, 1 + mapping - writer->mappings.at);
	proto_uint(&message, 2, mapping->start);
	proto_uint(&message, 3, mapping->limit);
	proto_uint(&message, 4, mapping->offset);
	proto_uint(&message, 5, text(writer, profile_text(writer->profile, binary->path)));
	if (binary->id_kind == ID_BUILD)
		proto_uint(&message, 6, text(writer, profile_text(writer->profile, binary->id)));
	proto_uint(&message, 7, true);
	for (int field = 8; field <= 10; field++) /* has files, lines and inlined frames */
		proto_uint(&message, field, mapping->has_lines);
	proto_message(&writer->out, PROFILE_MAPPING, &message);
}

static void add_tables(struct writer *writer)
{
	auto_buffer struct buffer message = { 0 };

	/* pprof takes the first mapping for the main program, so that one is written first. */
	for (uint32_t rank = BINARY_LAUNCHED | BINARY_EXECUTABLE;
	     rank <= (BINARY_LAUNCHED | BINARY_EXECUTABLE); rank--)
		vec_each (mapping, &writer->mappings)
			if ((writer->profile->binaries.at[mapping->binary].flags &
			     (BINARY_LAUNCHED | BINARY_EXECUTABLE)) == rank)
				add_mapping(writer, mapping);
	vec_each (function, &writer->functions) {
		proto_uint(&message, 1, 1 + function - writer->functions.at);
		proto_uint(&message, 2, function->name);
		proto_uint(&message, 3, function->linkage_name);
		proto_uint(&message, 4, function->file);
		proto_uint(&message, 5, function->start_line);
		proto_message(&writer->out, PROFILE_FUNCTION, &message);
	}
	vec_each (string, &writer->strings.rows)
		proto_text(&writer->out, PROFILE_STRING, string->text);
}

static void add_gzipped(struct buffer *out, const struct buffer *plain)
{
	z_stream stream = { .next_in = (Bytef *)plain->data, .avail_in = plain->len };

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8,
	                 Z_DEFAULT_STRATEGY))
		abort(); /* out of memory */
	stream.avail_out = deflateBound(&stream, plain->len);
	stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
	deflate(&stream, Z_FINISH);
	buffer_truncate(out, out->len + stream.total_out);
	deflateEnd(&stream);
}

size_t pprof_encode(const struct profile *profile, const struct pprof_options *options,
                    struct buffer *out)
{
	AUTO(frames) frames = frames_new(profile, options->view.load_frames);
	auto_free uint32_t *location_ids = must_calloc(profile->locations.len, sizeof(uint32_t));
	struct writer writer = { .profile = profile,
		                 .options = options,
		                 .has_real_time =
		                         !options->is_for_push && profile_has_real_time(profile),
		                 .frames = frames,
		                 .location_ids = location_ids };

	strings_init(&writer.strings);
	table_init_set(&writer.functions);
	table_init(&writer.mappings, start);
	table_init_set(&writer.markers);
	add_header(&writer);
	for (size_t i = 0; i < (options->samples ? options->sample_count : profile->samples.len);
	     i++)
		add_sample(&writer,
		           &profile->samples.at[options->samples ? options->samples[i] : i]);
	add_tables(&writer);
	add_gzipped(out, &writer.out);

	size_t size = writer.out.len;

	strings_free(&writer.strings);
	table_free(&writer.functions);
	table_free(&writer.mappings);
	table_free(&writer.markers);
	buffer_free(&writer.out);
	return size;
}
