/*
 * The timeline as counter tracks of a Perfetto trace. Field numbers are from perfetto_trace.proto.
 */
#include "base/proto.h"
#include "export/export.h"
#include "profile/timeline.h"

enum {
	TRACE_PACKET = 1,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_DESCRIPTOR = 60,
	DESCRIPTOR_UUID = 1,
	DESCRIPTOR_NAME = 2,
	DESCRIPTOR_PROCESS = 3,
	DESCRIPTOR_PARENT = 5,
	DESCRIPTOR_COUNTER = 8,
	PROCESS_PID = 1,
	PROCESS_NAME = 6,
	EVENT_TYPE = 9,
	EVENT_TRACK = 11,
	EVENT_VALUE = 44,
	TYPE_COUNTER = 4,
};

/* Each of our tracks is a group of two counters. */
enum part {
	PART_GROUP = 1,
	PART_RUNNING,
	PART_RUNNABLE,
};

static uint64_t uuid_of(uint64_t track, enum part part)
{
	return track * 4 + part;
}

static void add_packet(struct buffer *out, int field, struct buffer *content, uint64_t time_ns)
{
	auto_buffer struct buffer packet = { 0 };

	proto_uint(&packet, PACKET_TIMESTAMP, time_ns);
	proto_uint(&packet, PACKET_SEQUENCE, 1);
	proto_message(&packet, field, content);
	proto_message(out, TRACE_PACKET, &packet);
}

static void describe_counter(struct buffer *out, uint32_t track, enum part part, const char *name)
{
	auto_buffer struct buffer descriptor = { 0 };

	proto_uint(&descriptor, DESCRIPTOR_UUID, uuid_of(track, part));
	proto_uint(&descriptor, DESCRIPTOR_PARENT, uuid_of(track, PART_GROUP));
	proto_text(&descriptor, DESCRIPTOR_NAME, name);
	proto_bytes(&descriptor, DESCRIPTOR_COUNTER, "", 0);
	add_packet(out, PACKET_DESCRIPTOR, &descriptor, 0);
}

static void describe_track(const struct profile *profile, uint32_t index, struct buffer *out)
{
	const struct track *track = &profile->tracks.at[index];
	auto_buffer struct buffer descriptor = { 0 };
	auto_buffer struct buffer process = { 0 };

	proto_uint(&descriptor, DESCRIPTOR_UUID, uuid_of(index, PART_GROUP));
	proto_text(&descriptor, DESCRIPTOR_NAME, profile_text(profile, track->name));
	if (track->kind == TRACK_PROCESS) {
		proto_uint(&process, PROCESS_PID, track->pid);
		proto_text(&process, PROCESS_NAME, profile_text(profile, track->name));
		proto_message(&descriptor, DESCRIPTOR_PROCESS, &process);
	}
	add_packet(out, PACKET_DESCRIPTOR, &descriptor, 0);
	describe_counter(out, index, PART_RUNNING,
	                 track->kind == TRACK_SAMPLING ? "sampling" : "running");
	if (track->kind != TRACK_SAMPLING)
		describe_counter(out, index, PART_RUNNABLE, "runnable");
}

static void add_value(struct buffer *out, const struct timeline_point *point, enum part part,
                      double value)
{
	auto_buffer struct buffer event = { 0 };

	proto_uint(&event, EVENT_TYPE, TYPE_COUNTER);
	proto_uint(&event, EVENT_TRACK, uuid_of(point->track, part));
	proto_double(&event, EVENT_VALUE, value);
	add_packet(out, PACKET_EVENT, &event, point->time_ns);
}

static struct error *write_perfetto(const struct export_job *job, struct buffer *out)
{
	const struct profile *profile = job->profile;
	auto_vec timeline_points points = { 0 };

	if (!profile->steps.len)
		return error_new("there is no timeline in the input; record with --timeline");
	timeline_list_points(profile, &points);
	vec_each (point, &points) {
		bool is_first = point == points.at || point[-1].track != point->track;

		if (is_first)
			describe_track(profile, point->track, out);
		if (is_first || point[-1].running != point->running)
			add_value(out, point, PART_RUNNING, point->running);
		if (profile->tracks.at[point->track].kind != TRACK_SAMPLING &&
		    (is_first || point[-1].runnable != point->runnable))
			add_value(out, point, PART_RUNNABLE, point->runnable);
	}
	return NULL;
}

const struct format perfetto_format = {
	.name = "perfetto",
	.help = "the timeline, for ui.perfetto.dev",
	.default_path = "profile.pftrace",
	.input = INPUT_TIMELINE,
	.is_binary = true,
	.write = write_perfetto,
};
