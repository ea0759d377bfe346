/* AWS keys that expire, and their renewal. */
#pragma once

#include "fleet/sinks/settings.h"

struct aws_keys {
	char id[MAX_SECRET], secret[MAX_SECRET], token[MAX_SECRET];
	uint64_t expires_ns; /* by the wall clock, or NEVER */
};

/*
 * From the texts of an answer that has keys; a missing one is NULL. expiration is in the form of
 * RFC 3339. No message quotes them.
 */
struct error *aws_keys_set(struct aws_keys *keys, const char *id, const char *secret,
                           const char *token, const char *expiration);

/* The keys that one source gave last. A zeroed one has none. */
struct aws_cache {
	char *source;
	struct aws_keys keys;
	uint64_t renew_at;         /* by the wall clock */
	char failure[MAX_WARNING]; /* of the last renewal, or empty */
};

typedef struct error *aws_fetch_fn(const void *context, struct aws_keys *out);

/*
 * Puts valid keys into *out. It fetches new ones when those in the cache near their end, or come
 * from another `source`. If that fails while the old ones are valid, it gives those, with a
 * warning.
 */
struct error *aws_cache_get(struct aws_cache *cache, const char *source, aws_fetch_fn *fetch,
                            const void *context, struct credentials *out);
