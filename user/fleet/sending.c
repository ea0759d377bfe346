#include "fleet/sending.h"

#include <stdio.h>

#include "base/units.h"
#include "os/input.h"
#include "profile/capture/capture.h"

void sending_reject(struct sending *sending, uint64_t samples, struct error *why)
{
	sending->receipt.rejected++;
	sending->receipt.rejected_samples += samples;
	snprintf(sending->receipt.trouble, sizeof(sending->receipt.trouble), "%s", why->message);
	error_free(why);
}

void sending_report(struct sending *sending, enum outcome outcome)
{
	struct receipt *receipt = &sending->receipt;

	receipt->outcome = outcome;
	if (channel_send(sending->channel, receipt, sizeof(*receipt), -1))
		*receipt = (struct receipt){ receipt->serial, .parts_done = receipt->parts_done };
}

static struct error *deliver(struct sending *sending, enum destination destination, int fd)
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

	struct error *err =
		(destination == DESTINATION_PUSH ? send_to_pyroscope : send_to_s3)(sending);

	sending->bytes = NULL;
	return err;
}

void sending_serve(const struct backends *backends, struct http_client *client,
                   enum destination destination, int channel)
{
	while (channel_wait(channel, -1)) {
		struct delivery delivery;
		auto_close int fd = -1;

		if (!channel_receive(channel, &delivery, sizeof(delivery), &fd))
			continue;

		struct sending sending = { backends, client, channel, &delivery,
			                   .receipt = { delivery.serial,
			                                .parts_done = delivery.parts_done } };
		AUTO(error) err = deliver(&sending, destination, fd);

		if (err)
			snprintf(sending.receipt.trouble, sizeof(sending.receipt.trouble), "%s",
			         err->message);
		sending_report(&sending, err ? OUTCOME_FAILED : OUTCOME_DONE);
	}
}
