#include "fleet/courier.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "fleet/sinks/delivery.h"
#include "os/channel.h"
#include "os/clock.h"
#include "os/input.h"

#define FIRST_BACK_OFF_NS (500 * NS_PER_MS)
/* Short beside the hour after which Pyroscope refuses a window. */
#define LONGEST_BACK_OFF_NS (30 * NS_PER_S)
#define MAX_RECEIPTS_AT_ONCE 256

static void back_off(struct courier *courier, const char *error, struct notes *notes)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC),
		 longer = courier->back_off_ns ? 2 * courier->back_off_ns : FIRST_BACK_OFF_NS;

	notes_add(notes, "%s failed, and will be tried again: %s", sinks[courier->sink]->name,
	          error);
	courier->failures++;
	courier->back_off_ns = longer < LONGEST_BACK_OFF_NS ? longer : LONGEST_BACK_OFF_NS;
	/* Jitter from the clock's low digits, so that a fleet does not retry all at once. */
	courier->retry_at =
		now + courier->back_off_ns / 2 + now * 7919 % (courier->back_off_ns / 2);
}

static void take_receipt(struct courier *courier, const struct receipt *receipt,
                         struct notes *notes)
{
	const char *sink = sinks[courier->sink]->name;
	struct spooled *file = spool_find(courier->spool, courier->under_way);

	courier->rejected += receipt->rejected;
	courier->rejected_samples += receipt->rejected_samples;
	if (receipt->rejected)
		notes_add(notes, "%s: dropped %" PRIu64 " samples of %s, which were rejected: %s",
		          sink, receipt->rejected_samples, courier->under_way, receipt->error);
	if (file && receipt->outcome != OUTCOME_FAILED)
		spool_mark(courier->spool, file, courier->sink,
		           receipt->outcome == OUTCOME_DONE ? ALL_PARTS : receipt->parts_done);
	if (receipt->outcome == OUTCOME_PART_DONE)
		return;
	free(take(courier->under_way));
	if (receipt->outcome != OUTCOME_DONE) {
		back_off(courier, receipt->error, notes);
		return;
	}
	if (courier->back_off_ns)
		notes_add(notes, "%s works again", sink);
	courier->back_off_ns = 0;
	courier->delivered++;
}

static struct error *hand_over(struct courier *courier, const struct spooled *file)
{
	struct delivery delivery = { .serial = ++courier->serial,
		                     .parts_done = file->parts_done[courier->sink] };
	auto_close int fd = -1;

	snprintf(delivery.name, sizeof(delivery.name), "%s", file->name);
	TRY(sinks[courier->sink]->read_credentials(courier->settings, &delivery.credentials));
	TRY(open_regular(courier->spool->folder, file->name, &fd));
	if (!channel_send(courier->channel, &delivery, sizeof(delivery), fd))
		return error_os(errno, "reach the process for the network");
	courier->under_way = must_strdup(file->name);
	return NULL;
}

static void start_next(struct courier *courier, struct notes *notes)
{
	struct spool *spool = courier->spool;

	for (size_t i = 0; i < spool->files.len; i++) {
		if (!spool_awaits(spool, &spool->files.at[i], courier->sink))
			continue;
		if (faccessat(spool->folder, spool->files.at[i].name, F_OK, AT_EACCESS) &&
		    errno == ENOENT) {
			/* Someone else has deleted the file, so take it off the list. */
			spool_remove(spool, &spool->files.at[i--]);
			continue;
		}

		AUTO(error) err = hand_over(courier, &spool->files.at[i]);

		if (err)
			back_off(courier, err->message, notes);
		return;
	}
}

void courier_run(struct courier *courier, struct notes *notes)
{
	struct receipt receipt;

	if (courier->channel < 0)
		return;
	for (int i = 0; i < MAX_RECEIPTS_AT_ONCE &&
	                channel_receive(courier->channel, &receipt, sizeof(receipt), NULL);
	     i++) {
		receipt.error[sizeof(receipt.error) - 1] = '\0';
		if (courier->under_way &&
		    (receipt.serial == courier->serial || receipt.serial == ANY_DELIVERY))
			take_receipt(courier, &receipt, notes);
	}
	if (courier->under_way || clock_ns(CLOCK_MONOTONIC) < courier->retry_at)
		return;
	courier->retry_at = 0;
	start_next(courier, notes);
}

uint64_t courier_backlog(const struct courier *courier)
{
	uint64_t count = 0;

	vec_each (file, &courier->spool->files)
		count += spool_awaits(courier->spool, file, courier->sink);
	return count;
}
