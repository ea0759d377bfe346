#include "fleet/sinks/sending.h"

#include <stdio.h>

#include "base/units.h"
#include "os/channel.h"
#include "os/input.h"
#include "profile/capture/capture.h"

void sending_reject(struct sending *sending, uint64_t samples, struct error *why)
{
	sending->receipt.rejected++;
	sending->receipt.rejected_samples += samples;
	snprintf(sending->receipt.error, sizeof(sending->receipt.error), "%s", why->message);
	error_free(why);
}

void sending_report(struct sending *sending, enum outcome outcome)
{
	struct receipt *receipt = &sending->receipt;

	receipt->outcome = outcome;
	if (channel_send(sending->sender->channel, receipt, sizeof(*receipt), -1))
		*receipt = (struct receipt){ .serial = receipt->serial,
			                     .parts_done = receipt->parts_done };
}

static struct error *deliver(struct sending *sending, int fd)
{
	auto_buffer struct buffer bytes = { 0 };
	AUTO(profile) window = NULL;

	TRY(read_all(fd, GIB, &bytes));

	struct error *damage = capture_decode(bytes.data, bytes.len, &window);

	if (damage) {
		sending_reject(sending, 0, damage);
		return NULL;
	}
	sending->bytes = &bytes;
	sending->window = window;

	struct error *err = sending->sender->sink->send(sending);

	sending->bytes = NULL;
	return err;
}

void sender_serve(const struct sender *sender)
{
	while (channel_wait(sender->channel, -1)) {
		struct delivery delivery;
		auto_close int fd = -1;

		if (!channel_receive(sender->channel, &delivery, sizeof(delivery), &fd))
			continue;

		struct sending sending = { .sender = sender,
			                   .delivery = &delivery,
			                   .receipt = { .serial = delivery.serial,
			                                .parts_done = delivery.parts_done } };
		AUTO(error) err = deliver(&sending, fd);

		if (err)
			snprintf(sending.receipt.error, sizeof(sending.receipt.error), "%s",
			         err->message);
		sending_report(&sending, err ? OUTCOME_FAILED : OUTCOME_DONE);
	}
}
