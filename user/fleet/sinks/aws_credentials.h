/*
 * Finds credentials, the region and the endpoints where the AWS tools do: in the environment, and
 * in a profile of their two files. docs/s3.md has the order. No request is made from here.
 */
#pragma once

#include <string.h>

#include "fleet/sinks/settings.h"

/* What the agent's own options say, which comes first. NULL for one that was not given. */
struct aws_options {
	const char *credentials_file, *region, *endpoint;
};

/* Fills in out->aws, and either the keys or out->web_identity. */
struct error *aws_credentials_read(const struct aws_options *options, struct credentials *out);

static inline const char *aws_domain(const char *region)
{
	return strncmp(region, "cn-", 3) ? "amazonaws.com" : "amazonaws.com.cn";
}
