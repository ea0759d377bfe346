/* HTTP requests, by libcurl. Certificates are verified, and redirections are not followed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define MAX_REQUEST_HEADERS 40
/* How many bytes of a reply a message may quote. */
#define MAX_QUOTED 200

struct http_client;

struct http_request {
	const char *method, *url;
	const char *headers[MAX_REQUEST_HEADERS]; /* "Name: value"; NULL ones are left out */
	const struct buffer *body;
	const char *user, *password; /* NULL for none */
	const char *signing;         /* CURLOPT_AWS_SIGV4, or NULL for Basic authentication */
};

/* Start with a zeroed one. */
struct http_reply {
	long status;                 /* 0 if there was no answer */
	uint64_t retry_after_ns;     /* 0 if it asks for no pause */
	struct buffer headers, body; /* the first 64 KiB of each, or what came in time */
};

void http_reply_free(struct http_reply *reply);
#define auto_http_reply __attribute__((cleanup(http_reply_free)))
/* The value of a header, or NULL. Free it. */
char *http_reply_header(const struct http_reply *reply, const char *name);

/*
 * Before any thread starts. authorities, if not empty, replace the system's, and must outlive the
 * client.
 */
struct error *http_client_new(const struct buffer *authorities, struct http_client **out);
/*
 * Returns within a deadline that grows with the request's size. An error unless the status is 2xx.
 * That status stands even if the rest of the reply never comes, since the server has the request.
 */
struct error *http_send(struct http_client *client, const struct http_request *request,
                        struct http_reply *reply);
