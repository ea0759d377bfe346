#include "import/perf/order.h"

#include "base/units.h"

/* Two rounds of 128 CPUs whose buffers, of perf's default size, are all full. */
#define MAX_QUEUE_SIZE (128 * MIB)

static int compare_records(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->offset, b->offset);
}

static void drop_delivered(struct record_queue *queue, uint64_t limit)
{
	size_t kept = 0, used = 0;

	vec_each (record, &queue->waiting) {
		if (record->time <= limit)
			continue;
		memmove(queue->bytes.data + used, queue->bytes.data + record->offset, record->size);
		record->offset = used;
		used += record->size;
		queue->waiting.at[kept++] = *record;
	}
	queue->waiting.len = kept;
	queue->bytes.len = used;
}

/* Samples only add up, so their order matters only if there is a change among them. */
static struct error *deliver_until(struct record_queue *queue, uint64_t limit)
{
	auto_vec VEC(struct queued_record) due = { 0 };
	bool has_change = false;

	vec_each (record, &queue->waiting) {
		if (record->time <= limit) {
			vec_push(&due, *record);
			has_change |= record->is_change;
		}
	}
	if (has_change)
		vec_sort(&due, compare_records);
	vec_each (record, &due) {
		struct cursor body = cursor_over(queue->bytes.data + record->offset, record->size);

		TRY(queue->deliver(queue->context, (struct record){ .type = record->type,
		                                                    .misc = record->misc,
		                                                    .body = body }));
	}
	drop_delivered(queue, limit);
	return NULL;
}

/* For a recording whose rounds are huge, or that has none. */
static struct error *deliver_older_half(struct record_queue *queue)
{
	auto_vec VEC(uint64_t) times = { 0 };

	vec_each (record, &queue->waiting)
		vec_push(&times, record->time);
	vec_sort(&times, compare_leading_u64);
	queue->forced = times.len ? times.at[times.len / 2] : 0;
	return deliver_until(queue, queue->forced);
}

struct error *queue_add(struct record_queue *queue, struct record record, uint64_t time,
                        bool is_change)
{
	if (!time)
		return queue->deliver(queue->context, record);
	queue->newest = time > queue->newest ? time : queue->newest;
	queue->late += is_change && time < queue->forced;
	vec_push(&queue->waiting, { .time = time,
	                            .offset = queue->bytes.len,
	                            .size = record.body.left,
	                            .type = record.type,
	                            .misc = record.misc,
	                            .is_change = is_change });
	buffer_add(&queue->bytes, record.body.at, record.body.left);
	if (queue->bytes.len + queue->waiting.len * sizeof(struct queued_record) > MAX_QUEUE_SIZE)
		return deliver_older_half(queue);
	return NULL;
}

struct error *queue_end_round(struct record_queue *queue, uint64_t reached)
{
	TRY(deliver_until(queue, queue->complete));
	queue->complete = reached;
	return NULL;
}

struct error *queue_finish(struct record_queue *queue)
{
	return deliver_until(queue, UINT64_MAX);
}

void queue_free(struct record_queue *queue)
{
	vec_free(&queue->waiting);
	buffer_free(&queue->bytes);
}
