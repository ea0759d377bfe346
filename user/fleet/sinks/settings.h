/* A sink's settings, and what the sinks share for checking them and for reading secrets. */
#pragma once

#include "base/error.h"
#include "base/units.h"

#define MAX_SINK_OPTIONS 8
#define MAX_SECRET 8192
#define MAX_NAME 128
#define MAX_ADDRESS 2048
#define MAX_WARNING 400
#define MAX_CREDENTIALS_FILE (64 * KIB)
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

/* The values of a sink's options, in their order. NULL for one that was not given. */
struct sink_settings {
	const char *values[MAX_SINK_OPTIONS];
	const char *host; /* from --label host=, or NULL */
};

/* These may come from the files that hold the secrets, which the sender cannot read. */
struct aws_settings {
	char region[MAX_NAME];
	char endpoint[MAX_ADDRESS], sts_endpoint[MAX_ADDRESS]; /* empty for Amazon's */
	char role[MAX_ADDRESS], session[MAX_NAME];             /* for a web identity */
};

struct credentials {
	char user[MAX_SECRET], secret[MAX_SECRET], token[MAX_SECRET];
	char headers[MAX_SECRET];      /* lines of "Name: value" */
	char web_identity[MAX_SECRET]; /* a token to exchange for the first three */
	struct aws_settings aws;
	char warning[MAX_WARNING]; /* why these could not be renewed, for the log; or empty */
};

/* A sink's first option names its destination, and turns it on. */
static inline bool sink_is_on(const struct sink_settings *settings)
{
	return settings->values[0];
}

/* Whether an option was given that has no effect, because the sink is off. */
bool settings_are_stray(const struct sink_settings *settings);
/* NULL passes both checks. */
struct error *settings_check_url(const char *option, const char *url);
bool settings_has_only(const char *text, const char *letters);

/* No message holds the secret. `source` names it in one. */
struct error *secret_set(char out[MAX_SECRET], const char *text, const char *source);
/* From the file, or from the environment if path is NULL. An unset variable gives "". */
struct error *secret_read(char out[MAX_SECRET], const char *path, const char *variable);
