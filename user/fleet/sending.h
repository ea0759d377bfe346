/* The delivery of one window. This runs without privileges. */
#pragma once

#include "fleet/backends.h"
#include "fleet/http_client.h"
#include "profile/profile.h"

struct sending {
	const struct backends *backends;
	struct http_client *client;
	int channel;
	const struct delivery *delivery;
	const struct buffer *bytes;
	const struct profile *window;
	struct receipt receipt;
};

/* An error means that it should be tried again. */
struct error *send_to_pyroscope(struct sending *sending);
struct error *send_to_s3(struct sending *sending);

/* Notes in the receipt that these samples will never be accepted. Frees why. */
void sending_reject(struct sending *sending, uint64_t samples, struct error *why);
/* Tells the agent of the progress so far, so that no part is sent twice. */
void sending_report(struct sending *sending, enum outcome outcome);
/* Answers deliveries on the channel until it closes. */
void sending_serve(const struct backends *backends, struct http_client *client,
                   enum destination destination, int channel);
