/* What S3 and STS answer. */
#pragma once

#include "fleet/sinks/aws_keys.h"
#include "fleet/sinks/http_client.h"

/*
 * For a reply whose status is not 2xx: that status, the error's code and its message. A text that
 * repeats any part of the credentials is left out.
 */
struct error *aws_reply_error(const struct http_reply *reply, const struct credentials *sent);
/* Whether the store says that it no longer knows the keys. */
bool aws_reply_refuses_keys(const struct http_reply *reply);
/* The region that the store says the bucket is in, or NULL. Free it. */
char *aws_reply_region(const struct http_reply *reply, const struct credentials *sent);
/* Reads the answer to AssumeRoleWithWebIdentity. */
struct error *aws_reply_keys(const struct http_reply *reply, struct aws_keys *out);
