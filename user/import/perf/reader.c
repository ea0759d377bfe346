#include "import/perf/reader.h"

#include <errno.h>
#include <xxhash.h>

#include "base/text.h"
#include "base/units.h"
#include "import/perf/records.h"
#include "os/input.h"
#include "profile/digest.h"

/* How much is read from one file of a directory, before it is another's turn. */
#define TURN_SIZE (64 * KIB)

/* One file of a recording. */
struct part {
	struct record_reader records;
	char *path;      /* NULL for the file that has the header, whose stream is the caller's */
	uint64_t newest; /* time */
};

typedef VEC(struct part) part_list;

static void parts_free(part_list *parts)
{
	vec_each (part, parts) {
		records_close(&part->records);
		if (part->path)
			stream_close(part->records.stream);
		free(part->path);
	}
	vec_free(parts);
}

void perf_recording_free(struct perf_recording *recording)
{
	if (!recording)
		return;
	queue_free(&recording->queue);
	tally_free(&recording->tally);
	machine_free(&recording->machine);
	header_free(&recording->header);
	free(recording->path);
	free(recording->name);
	free(recording);
}

static struct error *deliver(void *context, struct record record)
{
	struct perf_recording *recording = context;

	if (record.type != PERF_RECORD_SAMPLE)
		return machine_apply(&recording->machine, record);

	struct perf_event *event = events_find_owner(&recording->header.events, record);

	recording->tally.strays += !event;
	return event ? tally_add(&recording->tally, event, record) : NULL;
}

/*
 * The kernel reports what a buffer had no room for as it goes, for all events together. Since
 * Linux 6.1 perf ends by stating the same losses for each event, in records that have no time.
 */
static void count_losses(struct perf_recording *recording, struct perf_event *event,
                         struct record record, uint64_t time)
{
	if (record.type == PERF_RECORD_THROTTLE)
		recording->throttles++;
	if (record.type == PERF_RECORD_LOST)
		recording->lost_records += cursor_uint_at(record.body, 8, 8);
	if (record.type != PERF_RECORD_LOST_SAMPLES || record.misc & MISC_LOST_TO_FILTER)
		return;
	recording->has_losses_by_event |= !time;
	*(time ? &event->lost_in_hardware : &event->lost_in_buffer) += take_u64(&record.body);
}

static struct error *add_kernel_record(struct perf_recording *recording, struct part *part,
                                       struct record record)
{
	struct events *events = &recording->header.events;

	if (!events->all.len)
		return error_new("it has records before it describes any event, so it is damaged");

	struct perf_event *owner = events_find_owner(events, record);
	struct perf_event *event = owner ? owner : events->all.at;
	uint64_t time = record_time(&event->attr, record);

	if (record.type == PERF_RECORD_SAMPLE && owner)
		sample_trim(&event->attr, &record);
	recording->digest =
		digest_mix(recording->digest, XXH3_64bits(record.body.at, record.body.left));
	part->newest = time > part->newest ? time : part->newest;
	if (record.type == PERF_RECORD_SAMPLE)
		return queue_add(&recording->queue, record, time,
		                 event->attr.sample_type & PERF_SAMPLE_READ);
	if (machine_is_changed_by(record.type))
		return queue_add(&recording->queue, record, time, true);
	count_losses(recording, event, record, time);
	return NULL;
}

/* Reads about TURN_SIZE bytes of records. */
static struct error *take_turn(struct perf_recording *recording, struct part *part, bool is_alone)
{
	struct record record = { 0 };

	for (size_t done = 0; done < TURN_SIZE; done += 8 + record.body.left) {
		struct error *err = records_next(&part->records, &record);

		/* After a crash, a file may end in bytes that were never written. */
		if (err && !err->os_code && recording->header.is_unfinished)
			part->records.is_ended = part->records.is_cut = failed(err);
		else if (err)
			return part->path ? error_wrap(err, "%s", path_base(part->path)) : err;
		recording->is_cut |= part->records.is_cut;
		if (part->records.is_ended)
			break;
		if (record.type < FIRST_TOOL_RECORD)
			TRY(add_kernel_record(recording, part, record));
		else if (record.type == RECORD_FINISHED_ROUND && is_alone)
			TRY(queue_end_round(&recording->queue, recording->queue.newest));
		else if (record.type == RECORD_THREAD_MAP)
			machine_add_targets(&recording->machine, record);
		else
			TRY(header_add_record(&recording->header, record));
	}
	return NULL;
}

/* NULL if all have ended. */
static struct part *furthest_behind(const part_list *parts)
{
	struct part *found = NULL;

	vec_each (part, parts)
		if (!part->records.is_ended && (!found || part->newest < found->newest))
			found = part;
	return found;
}

/* The files of a directory have no rounds, but each is in order, since it is one CPU's buffer. */
static struct error *read_parts(struct perf_recording *recording, const part_list *parts)
{
	size_t turns = 0;

	for (struct part *part; (part = furthest_behind(parts));) {
		if (parts->len > 1 && ++turns % parts->len == 0)
			TRY(queue_end_round(&recording->queue, part->newest));
		TRY(take_turn(recording, part, parts->len == 1));
	}
	return queue_finish(&recording->queue);
}

static struct error *open_other_parts(const struct perf_recording *recording, part_list *parts)
{
	if (!recording->is_in_folder)
		return error_new("it is only the header of a directory that perf wrote; name that "
		                 "directory");
	for (size_t i = 0;; i++) {
		auto_free char *path = must_asprintf("%s.%zu", recording->path, i);
		struct part part = { .records.end = UINT64_MAX };
		int fd = -1;
		AUTO(error) err = open_regular(OWN_ROOT, path, &fd);

		if (err)
			return err->os_code == ENOENT ? NULL : take(err);
		TRY(stream_adopt(fd, path, &part.records.stream));
		part.path = take(path);
		vec_push(parts, part);
	}
}

struct error *perf_recording_read(struct stream *input, struct perf_recording **out)
{
	AUTO(perf_recording) recording = must_calloc(1, sizeof(*recording));
	__attribute__((cleanup(parts_free))) part_list parts = { 0 };
	struct perf_header *header = &recording->header;

	header_init(header);
	machine_init(&recording->machine, header);
	tally_init(&recording->tally, &recording->machine);
	recording->queue = (struct record_queue){ .deliver = deliver, .context = recording };
	recording->path = must_strdup(input->path);
	recording->name = must_strdup(strcmp(input->path, "-") ? input->path : "standard input");
	recording->is_in_folder = !strcmp(path_base(input->path), "data");
	recording->status = input->status;
	TRY(header_read_front(header, input));
	vec_push(&parts, { .records = { .stream = input, .end = header->data_end } });
	if (header->features >> FEATURE_DIR_FORMAT & 1)
		TRY(open_other_parts(recording, &parts));
	TRY(read_parts(recording, &parts));
	queue_free(&recording->queue);
	TRY(header_read_features(header, input));
	if (!header->events.all.len)
		return error_new("it ends before it describes any event; `perf record` may have "
		                 "failed");
	*out = take(recording);
	return NULL;
}
