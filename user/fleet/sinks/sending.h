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
	int secrets; /* see secrets.h */
};

struct sending {
	const struct sender *sender;
	struct delivery *delivery;
	struct credentials credentials;
	const struct buffer *bytes; /* the window's file */
	const struct profile *window;

	/* Not for the sink: */
	struct receipt receipt; /* of the current part */
	uint64_t parts;         /* met so far */
	uint64_t owed;          /* how many parts the courier has to remember */
	uint64_t refusals;      /* in a row, of parts that were tried for the first time */
	bool has_no_room;       /* to put off another part, so the rest must wait */
};

/*
 * Call for each part of the window, in the same order each time. `series` is the same for all
 * parts that the back end throttles together. False if this part is not to be sent now.
 */
bool sending_next_part(struct sending *sending, uint64_t series, uint64_t samples);
/* http_send, with Retry-After passed on to the courier. */
struct error *sending_request(struct sending *sending, const struct http_request *request,
                              struct http_reply *reply);

/*
 * A part that was sent ends with one of these, or else with an error from the sink's `send`,
 * which makes the whole sink wait. Each takes over `why`, and returns NULL if the sink may go on.
 */
struct error *sending_accept(struct sending *sending);
/* The same, with a warning for the log, or NULL. */
struct error *sending_accept_warned(struct sending *sending, struct error *why);
/* So many of its samples will never be accepted. */
struct error *sending_reject(struct sending *sending, uint64_t samples, struct error *why);
/* Its series is to be tried again later. */
struct error *sending_defer(struct sending *sending, struct error *why);

/* Answers deliveries on the channel until it closes. */
void sender_serve(const struct sender *sender);
