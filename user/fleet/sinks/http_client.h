/* HTTP requests, by libcurl. Certificates are verified, and redirections are not followed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct http_client;

struct http_request {
	const char *method, *url;
	const char *headers[6]; /* NULL ones are left out */
	const struct buffer *body;
	const char *user, *password; /* NULL for none */
	const char *signing;         /* CURLOPT_AWS_SIGV4, or NULL for Basic authentication */
};

/*
 * Before any thread starts. authorities, if not empty, replace the system's, and must outlive the
 * client.
 */
struct error *http_client_new(const struct buffer *authorities, struct http_client **out);
/* An error unless *status is 2xx. It is 0 if there was no answer. */
struct error *http_send(struct http_client *client, const struct http_request *request,
                        long *status);
