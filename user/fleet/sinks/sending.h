/* The delivery of one window. This runs without privileges. */
#pragma once

#include "fleet/sinks/delivery.h"
#include "fleet/sinks/http_client.h"
#include "fleet/sinks/sinks.h"
#include "profile/profile.h"

/* One for each sink that is on. */
struct sender {
	const struct sink *sink;
	const struct sink_settings *settings;
	struct http_client *client;
	int channel; /* to the sink's courier */
};

struct sending {
	const struct sender *sender;
	const struct delivery *delivery;
	const struct buffer *bytes; /* the window's file */
	const struct profile *window;
	struct receipt receipt;
};

/* Notes in the receipt that these samples will never be accepted. Frees why. */
void sending_reject(struct sending *sending, uint64_t samples, struct error *why);
/* Tells the agent of the progress so far, so that no part is sent twice. */
void sending_report(struct sending *sending, enum outcome outcome);
/* Answers deliveries on the channel until it closes. */
void sender_serve(const struct sender *sender);
