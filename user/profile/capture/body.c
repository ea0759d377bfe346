#include "profile/capture/body.h"

#include <inttypes.h>
#include <string.h>

#include "profile/capture/migrate.h"

/* A reader skips an unknown section if its tag is odd, and refuses the file if it is even. */
enum tag {
	NO_TAG = 0,
	TAG_STRINGS = 2,
	TAG_RECORDING = 4,
	TAG_LOSSES = 6,
	TAG_BINARIES = 8,
	TAG_SEGMENTS = 10,
	TAG_FUNCTIONS = 12,
	TAG_SITES = 14,
	TAG_LOCATIONS = 16,
	TAG_NODES = 18,
	TAG_CONTEXTS = 20,
	TAG_SAMPLES = 22,
	TAG_EDGES = 23,
	TAG_TRACKS = 25,
	TAG_STEPS = 27,
	TAG_WINDOWS = 29,
	TAG_SAMPLE_TYPES = 31,
	TAG_TRACES = 33,
	TAG_TRACED_EDGES = 35,
	TAG_LIMIT = 36,
};

#define MAX_COLUMNS 26
/*
 * The most that a table's rows may take in memory for each byte in the file. A value takes 8 times
 * as much at most; the rest allows for columns that an older writer lacked.
 */
#define MAX_EXPANSION 16

struct column {
	uint16_t offset, size;
	enum tag refers_to;
	bool is_delta; /* stored as the difference from the row before */
	uint8_t since; /* the format version that added it; 0 for the first */
};

struct section {
	enum tag tag;
	size_t table_at;    /* in struct profile */
	uint32_t first_row; /* 1 if row 0 is implied */
	struct column columns[MAX_COLUMNS + 1];
	/* If two sections share a table: whether a row belongs in this one. */
	bool (*holds)(const void *row);
};

#define COLUMN(type, member, ...)                                                                  \
	{ .offset = offsetof(struct type, member),                                                 \
	  .size = sizeof(((struct type *)0)->member),                                              \
	  __VA_ARGS__ }
#define NUMBER(type, member) COLUMN(type, member, .refers_to = NO_TAG)
#define INDEX(type, member, tag) COLUMN(type, member, .refers_to = tag)
#define STRING(type, member) INDEX(type, member, TAG_STRINGS)
#define NEARBY(type, member, tag) COLUMN(type, member, .refers_to = tag, .is_delta = true)
#define SINCE_2(type, member, tag) COLUMN(type, member, .refers_to = tag, .since = 2)
#define AT(member) offsetof(struct profile, member)

#define EDGE_COLUMNS                                                                               \
	{ INDEX(edge, context, TAG_CONTEXTS),                                                      \
	  NUMBER(edge, kind),                                                                      \
	  NEARBY(edge, from, TAG_LOCATIONS),                                                       \
	  NEARBY(edge, to, TAG_LOCATIONS),                                                         \
	  NUMBER(edge, count),                                                                     \
	  NUMBER(edge, mispredicted) }

static bool is_traced_edge(const void *row)
{
	return edge_is_traced(row);
}

static bool is_recorded_edge(const void *row)
{
	return !edge_is_traced(row);
}

/*
 * In file order, after the strings. A section refers only to earlier ones, or to its earlier rows.
 */
static const struct section sections[] = {
	{ TAG_RECORDING,
	  AT(recording),
	  0,
	  { STRING(recording, event),
	    STRING(recording, target),
	    STRING(recording, host),
	    STRING(recording, kernel),
	    NUMBER(recording, period),
	    NUMBER(recording, frequency),
	    NUMBER(recording, start_ns),
	    NUMBER(recording, end_ns),
	    NUMBER(recording, duration_ns),
	    NUMBER(recording, taken),
	    NUMBER(recording, expected),
	    NUMBER(recording, cpu_time_ns),
	    NUMBER(recording, unfollowed_tasks),
	    NUMBER(recording, is_checkpoint),
	    NUMBER(recording, unwind.built),
	    NUMBER(recording, unwind.peak_bytes),
	    NUMBER(recording, unwind.cpu_time_ns),
	    NUMBER(recording, filtered),
	    NUMBER(recording, timeline_missed),
	    NUMBER(recording, edges_lost),
	    NUMBER(recording, throttled_ns),
	    NUMBER(recording, cpu_gaps),
	    NUMBER(recording, cpu_gap_ns),
	    NUMBER(recording, traces_skipped),
	    NUMBER(recording, tracing_ns) } },
	{ TAG_LOSSES, AT(losses), 0, { STRING(loss, reason), NUMBER(loss, count) } },
	{ TAG_BINARIES,
	  AT(binaries),
	  0,
	  { STRING(binary, id), NUMBER(binary, id_kind), NUMBER(binary, code_size),
	    STRING(binary, path), NUMBER(binary, flags), NUMBER(binary, machine),
	    NUMBER(binary, base_address) } },
	{ TAG_SEGMENTS,
	  AT(segments),
	  0,
	  { INDEX(code_segment, binary, TAG_BINARIES), NUMBER(code_segment, segment.offset),
	    NUMBER(code_segment, segment.address), NUMBER(code_segment, segment.size) } },
	{ TAG_FUNCTIONS,
	  AT(functions),
	  0,
	  { NEARBY(function, name, TAG_STRINGS), NUMBER(function, start_line) } },
	{ TAG_SITES,
	  AT(sites),
	  1,
	  { INDEX(site, inlined_at, TAG_SITES), NEARBY(site, function, TAG_FUNCTIONS),
	    STRING(site, file), NUMBER(site, line) } },
	{ TAG_LOCATIONS,
	  AT(locations),
	  0,
	  { INDEX(location, binary, TAG_BINARIES), NUMBER(location, offset),
	    INDEX(location, site, TAG_SITES), SINCE_2(location, kind, NO_TAG),
	    SINCE_2(location, key_site, TAG_SITES) } },
	{ TAG_NODES,
	  AT(nodes),
	  1,
	  { NEARBY(node, caller, TAG_NODES), NEARBY(node, location, TAG_LOCATIONS) } },
	{ TAG_CONTEXTS,
	  AT(contexts),
	  0,
	  { NUMBER(context, period), NEARBY(context, pid, NO_TAG), STRING(context, comm),
	    STRING(context, cgroup), STRING(context, program), STRING(context, labels),
	    NUMBER(context, is_init) } },
	{ TAG_SAMPLE_TYPES,
	  AT(sample_types),
	  1,
	  { STRING(sample_type, name), STRING(sample_type, unit) } },
	{ TAG_SAMPLES,
	  AT(samples),
	  0,
	  { INDEX(sample, context, TAG_CONTEXTS), NEARBY(sample, node, TAG_NODES),
	    NUMBER(sample, running), NUMBER(sample, cut), NUMBER(sample, sums.count),
	    NUMBER(sample, sums.running), NUMBER(sample, sums.runnable), NUMBER(sample, sums.busy),
	    NUMBER(sample, sums.real_time), SINCE_2(sample, type, TAG_SAMPLE_TYPES),
	    SINCE_2(sample, sums.value, NO_TAG) } },
	{ TAG_EDGES, AT(edges), 0, EDGE_COLUMNS, is_recorded_edge },
	{ TAG_TRACKS,
	  AT(tracks),
	  0,
	  { NEARBY(track, run, NO_TAG), NUMBER(track, kind), NUMBER(track, pid),
	    STRING(track, name), NUMBER(track, period_ns), NEARBY(track, start_ns, NO_TAG),
	    NEARBY(track, end_ns, NO_TAG) } },
	{ TAG_STEPS,
	  AT(steps),
	  0,
	  { INDEX(step, track, TAG_TRACKS), NEARBY(step, end_ns, NO_TAG),
	    NEARBY(step, running.change, NO_TAG), NEARBY(step, running.area, NO_TAG),
	    NEARBY(step, runnable.change, NO_TAG), NEARBY(step, runnable.area, NO_TAG) } },
	{ TAG_WINDOWS,
	  AT(windows),
	  0,
	  { NEARBY(window_span, run, NO_TAG), NUMBER(window_span, first), NUMBER(window_span, last),
	    STRING(window_span, selection) } },
	{ TAG_TRACES,
	  AT(traces),
	  0,
	  { STRING(trace_group, reason), NUMBER(trace_group, count),
	    NUMBER(trace_group, instructions) } },
	{ TAG_TRACED_EDGES, AT(edges), 0, EDGE_COLUMNS, is_traced_edge },
};

/* The recording is a table of one row that has no index. */
static struct table rows_of(const struct profile *profile, const struct section *section)
{
	void *place = (char *)profile + section->table_at;

	if (section->tag == TAG_RECORDING)
		return (struct table){ .rows = place,
			               .len = 1,
			               .row_size = sizeof(struct recording) };
	return *(struct table *)place;
}

static size_t count_columns(const struct section *section)
{
	size_t count = 0;

	while (section->columns[count].size)
		count++;
	return count;
}

static void add_section(struct buffer *out, enum tag tag, const struct buffer *payload)
{
	buffer_add_uleb(out, tag);
	buffer_add_uleb(out, payload->len);
	buffer_add(out, payload->data, payload->len);
}

static void encode_table(const struct table *table, const struct section *section,
                         struct buffer *out)
{
	buffer_add_uleb(out, table->len - section->first_row);
	buffer_add_uleb(out, count_columns(section));
	for (const struct column *column = section->columns; column->size; column++) {
		uint64_t previous = 0;

		for (size_t i = section->first_row; i < table->len; i++) {
			uint64_t value = 0;

			memcpy(&value, (char *)table->rows + i * table->row_size + column->offset,
			       column->size);

			uint64_t delta = value - previous;

			buffer_add_uleb(out,
			                column->is_delta ? delta << 1 ^ -(delta >> 63) : value);
			previous = value;
		}
	}
}

/* Points the table at a copy of just the rows that the section holds. Free the result. */
static void *choose_rows(struct table *table, const struct section *section)
{
	char *chosen = must_calloc(table->len, table->row_size);
	uint32_t count = 0;

	for (size_t i = 0; i < table->len; i++) {
		const char *row = (const char *)table->rows + i * table->row_size;

		if (section->holds(row))
			memcpy(chosen + (size_t)count++ * table->row_size, row, table->row_size);
	}
	*table = (struct table){ .rows = chosen, .len = count, .row_size = table->row_size };
	return chosen;
}

void capture_body_encode(const struct profile *profile, struct buffer *out)
{
	auto_buffer struct buffer payload = { 0 };

	for (uint32_t i = 1; i < profile->strings.rows.len; i++)
		buffer_add(&payload, profile_text(profile, i),
		           strlen(profile_text(profile, i)) + 1);
	add_section(out, TAG_STRINGS, &payload);
	for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
		struct table table = rows_of(profile, &sections[i]);
		auto_free void *chosen =
			sections[i].holds ? choose_rows(&table, &sections[i]) : NULL;

		if (sections[i].tag % 2 && table.len == sections[i].first_row)
			continue;
		buffer_truncate(&payload, 0);
		encode_table(&table, &sections[i], &payload);
		add_section(out, sections[i].tag, &payload);
	}
}

static struct error *damaged(const char *what, enum tag tag)
{
	return error_new("the capture is damaged: %s in section %d", what, tag);
}

static struct error *decode_strings(struct cursor payload, struct profile *profile)
{
	while (payload.left) {
		uint32_t expected = profile->strings.rows.len;

		if (profile_string(profile, cursor_string(&payload)) != expected)
			return damaged("a repeated or unfinished string", TAG_STRINGS);
	}
	return NULL;
}

/* row_counts has the size of every section before this one, by tag. */
static struct error *decode_column(struct cursor *payload, const struct section *section,
                                   const struct column *column, const uint32_t *row_counts,
                                   const struct table *rows)
{
	uint64_t value = 0;

	for (size_t i = 0; i < rows->len; i++) {
		uint64_t stored = cursor_uleb(payload);
		uint64_t limit = column->refers_to == section->tag ? section->first_row + i
		                                                   : row_counts[column->refers_to];

		value = column->is_delta ? value + (stored >> 1 ^ -(stored & 1)) : stored;
		if ((column->refers_to && value >= limit) ||
		    (column->size < sizeof(value) && value >> 8 * column->size))
			return damaged("a value out of range", section->tag);
		memcpy((char *)rows->rows + i * rows->row_size + column->offset, &value,
		       column->size);
	}
	return payload->overrun ? damaged("too few values", section->tag) : NULL;
}

static struct error *decode_table(struct cursor payload, const struct section *section,
                                  const uint32_t *row_counts, struct profile *profile)
{
	uint64_t count = cursor_uleb(&payload), columns = cursor_uleb(&payload);
	size_t row_size = rows_of(profile, section).row_size;
	void *place = (char *)profile + section->table_at;

	if (!columns || count > payload.left / columns ||
	    (section->tag == TAG_RECORDING ? count != 1
	                                   : count * row_size > MAX_EXPANSION * payload.left))
		return damaged("an impossible size", section->tag);

	auto_free char *bytes = must_calloc(count, row_size);
	struct table rows = { .rows = bytes, .len = count, .row_size = row_size };

	/* Columns that a later writer added stay unread. Those that an earlier one lacks are 0. */
	for (const struct column *column = section->columns;
	     column->size && column->since <= profile->format_version; column++) {
		if ((uint64_t)(column - section->columns) < columns)
			TRY(decode_column(&payload, section, column, row_counts, &rows));
		else if (column->refers_to > TAG_STRINGS || column->since)
			return damaged("too few columns", section->tag);
	}
	if (section->tag == TAG_RECORDING) {
		memcpy(place, bytes, row_size);
		return NULL;
	}
	for (size_t i = 0, first = rows_of(profile, section).len; i < count; i++) {
		if (section->holds && !section->holds(bytes + i * row_size))
			return damaged("a row of another section", section->tag);
		if (table_intern_row(place, bytes + i * row_size) != first + i)
			return damaged("a repeated row", section->tag);
	}
	return NULL;
}

/* Whether any chain of the rows' leading 32-bit links is longer than limit. */
static bool is_deeper_than(const struct table *table, uint32_t limit)
{
	auto_free uint32_t *depths = must_calloc(table->len, sizeof(*depths));

	for (size_t i = 1; i < table->len; i++) {
		depths[i] = depths[*(uint32_t *)((char *)table->rows + i * table->row_size)] + 1;
		if (depths[i] > limit)
			return true;
	}
	return false;
}

static struct error *check_meaning(const struct profile *profile)
{
	if (!profile->recording.period)
		return damaged("no period", TAG_RECORDING);
	if (is_deeper_than(&profile->sites.base, MAX_INLINE_DEPTH))
		return damaged("inlining too deep", TAG_SITES);
	if (is_deeper_than(&profile->nodes.base, MAX_STACK_DEPTH))
		return damaged("a stack too deep", TAG_NODES);
	vec_each (binary, &profile->binaries)
		if (binary->id_kind > ID_LOCAL)
			return damaged("an unknown kind of ID", TAG_BINARIES);
	if (profile->sample_types.len > MAX_SAMPLE_TYPES)
		return damaged("too many types", TAG_SAMPLE_TYPES);
	vec_each (location, &profile->locations)
		if (location->key_site && location->key_site != location->site)
			return damaged("a location with two names", TAG_LOCATIONS);
	vec_each (sample, &profile->samples)
		if (!sample->node || !sample->sums.count || sample->cut >= CUT_REASONS)
			return damaged("an impossible sample", TAG_SAMPLES);
	vec_each (sample, &profile->samples)
		if (profile->format_version > 1 && sample->type == EVENT_SAMPLE_TYPE &&
		    sample->sums.value !=
		            sample->sums.count * profile->contexts.at[sample->context].period)
			return damaged("a value that is not count x period", TAG_SAMPLES);
	vec_each (edge, &profile->edges)
		if (edge->kind >= EDGE_KINDS)
			return damaged("an unknown kind of edge", TAG_EDGES);
	vec_each (track, &profile->tracks)
		if (track->kind >= TRACK_KINDS || !track->period_ns)
			return damaged("an impossible track", TAG_TRACKS);
	vec_each (span, &profile->windows)
		if (span->first > span->last || span->last == UINT64_MAX)
			return damaged("an impossible span", TAG_WINDOWS);
	return NULL;
}

static bool is_known(uint64_t tag)
{
	for (size_t i = 0; i < ARRAY_LEN(sections); i++)
		if (sections[i].tag == tag)
			return true;
	return tag == TAG_STRINGS;
}

static struct error *split_sections(struct cursor body, struct cursor payloads[TAG_LIMIT])
{
	while (body.left) {
		uint64_t tag = cursor_uleb(&body);
		struct cursor payload = cursor_slice(&body, cursor_uleb(&body));

		if (body.overrun)
			return error_new("the capture is damaged: a section is cut short");
		if (!is_known(tag) && tag % 2)
			continue;
		if (!is_known(tag))
			return error_new("the capture has a section (%" PRIu64 ") that this "
			                 "tallyprof does not know; use a newer one",
			                 tag);
		if (payloads[tag].at)
			return damaged("a second copy", (enum tag)tag);
		payloads[tag] = payload;
	}
	return NULL;
}

struct error *capture_body_decode(struct cursor body, uint32_t version, struct profile *profile)
{
	struct cursor payloads[TAG_LIMIT] = { 0 };
	uint32_t row_counts[TAG_LIMIT] = { 0 };

	profile->format_version = version;
	TRY(split_sections(body, payloads));
	TRY(decode_strings(payloads[TAG_STRINGS], profile));
	row_counts[TAG_STRINGS] = profile->strings.rows.len;
	for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
		const struct section *section = &sections[i];

		if (section->tag % 2 == 0 || payloads[section->tag].at)
			TRY(decode_table(payloads[section->tag], section, row_counts, profile));
		row_counts[section->tag] = rows_of(profile, section).len;
	}
	TRY(check_meaning(profile));
	return version == 1 ? migrate_from_version_1(profile) : NULL;
}
