#include "fleet/sinks/sending.h"

#include <stdio.h>

#include "base/units.h"
#include "fleet/sinks/secrets.h"
#include "os/channel.h"
#include "os/input.h"
#include "os/ready.h"
#include "profile/capture/capture.h"

/* When so many series in a row are refused, the back end is taken to refuse all. */
#define MAX_REFUSALS 3

/* Tells the agent at once, so that no part is sent twice. Frees why, which may be NULL. */
static void report(struct sending *sending, enum outcome outcome, struct error *why)
{
	struct receipt *receipt = &sending->receipt;

	receipt->outcome = outcome;
	snprintf(receipt->error, sizeof(receipt->error), "%s", why ? why->message : "");
	error_free(why);
	fd_is_ready(sending->sender->channel, POLLOUT, -1);
	channel_send(sending->sender->channel, receipt, sizeof(*receipt), -1);
}

static bool is_listed(uint64_t wanted, const uint64_t *list, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		if (list[i] == wanted)
			return true;
	return false;
}

static bool is_first_try(const struct sending *sending)
{
	return sending->receipt.part >= sending->delivery->parts_done;
}

/* False if the courier could not remember that the current part is owed. */
static bool make_room(struct sending *sending)
{
	sending->owed += is_first_try(sending);
	sending->has_no_room = sending->owed > MAX_DEFERRED;
	return !sending->has_no_room;
}

bool sending_next_part(struct sending *sending, uint64_t series, uint64_t samples)
{
	const struct delivery *delivery = sending->delivery;
	uint64_t part = sending->parts++;

	sending->receipt = (struct receipt){
		.serial = delivery->serial, .part = part, .series = series, .samples = samples
	};
	if (sending->has_no_room ||
	    (!is_first_try(sending) &&
	     !is_listed(part, delivery->deferred, delivery->deferred_count)))
		return false;
	if (!is_listed(series, delivery->paused, delivery->paused_count))
		return true;
	if (make_room(sending))
		report(sending, OUTCOME_SKIPPED, NULL);
	return false;
}

struct error *sending_request(struct sending *sending, const struct http_request *request,
                              struct http_reply *reply)
{
	struct error *err = http_send(sending->sender->client, request, reply);

	sending->receipt.retry_after_ns = reply->retry_after_ns;
	return err;
}

struct error *sending_accept_warned(struct sending *sending, struct error *why)
{
	sending->refusals = 0;
	if (!why && *sending->credentials.warning)
		why = error_new("%s", sending->credentials.warning);
	report(sending, OUTCOME_ACCEPTED, why);
	return NULL;
}

struct error *sending_accept(struct sending *sending)
{
	return sending_accept_warned(sending, NULL);
}

struct error *sending_reject(struct sending *sending, uint64_t samples, struct error *why)
{
	sending->receipt.samples = samples;
	report(sending, OUTCOME_REJECTED, why);
	return NULL;
}

struct error *sending_defer(struct sending *sending, struct error *why)
{
	struct delivery *delivery = sending->delivery;

	if (delivery->paused_count == MAX_DEFERRED || !make_room(sending))
		return why;
	delivery->paused[delivery->paused_count++] = sending->receipt.series;
	sending->refusals += is_first_try(sending);
	report(sending, OUTCOME_THROTTLED, why);
	return sending->refusals < MAX_REFUSALS ? NULL : error_new("%s", sending->receipt.error);
}

static struct error *deliver(struct sending *sending, int fd)
{
	auto_buffer struct buffer bytes = { 0 };
	AUTO(profile) window = NULL;

	TRY(secrets_fetch(sending->sender->secrets, sending->delivery->serial,
	                  &sending->credentials));
	TRY(read_all(fd, GIB, &bytes));

	struct error *damage = capture_decode(bytes.data, bytes.len, &window);

	if (damage)
		return sending_reject(sending, 0, damage);
	sending->bytes = &bytes;
	sending->window = window;

	struct error *err = sending->sender->sink->send(sending);

	sending->bytes = NULL;
	if (!err && sending->has_no_room)
		return error_new("over %d requests of one window are throttled", MAX_DEFERRED);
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
			                   .receipt.serial = delivery.serial,
			                   .owed = delivery.deferred_count };
		struct error *err = deliver(&sending, fd);

		report(&sending, err ? OUTCOME_FAILED : OUTCOME_DONE, err);
	}
}
