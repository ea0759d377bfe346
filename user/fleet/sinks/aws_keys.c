#include "fleet/sinks/aws_keys.h"

#include <stdio.h>
#include <string.h>

#include "os/timer.h"

/* A store lets its clock differ from ours by 15 minutes, so keys may end that much sooner there. */
#define MARGIN_NS (900 * NS_PER_S)
/* Keys can be revoked before they expire. */
#define LONGEST_USE_NS (3600 * NS_PER_S)
/* After a failed renewal, so that a source that hangs does not hold up every window. */
#define RETRY_NS (60 * NS_PER_S)

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* "2026-03-01T12:00:00Z", perhaps with a fraction, and with an offset or nothing for the Z. */
static struct error *parse_time(const char *text, uint64_t *ns)
{
	struct tm fields = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &fields);

	rest = rest && *rest && strchr("Tt ", *rest) ? strptime(rest + 1, "%T", &fields) : NULL;
	if (rest && *rest == '.')
		rest += 1 + strspn(rest + 1, "0123456789");
	if (rest && *rest)
		rest = strptime(rest, "%z", &fields);
	if (!rest || *rest)
		return error_new("its Expiration is not a time like 2026-03-01T12:00:00Z");

	time_t offset = fields.tm_gmtoff, seconds = timegm(&fields) - offset;

	*ns = seconds < 0 ? 0 : least(seconds, NEVER / NS_PER_S) * NS_PER_S;
	return NULL;
}

struct error *aws_keys_set(struct aws_keys *keys, const char *id, const char *secret,
                           const char *token, const char *expiration)
{
	TRY(secret_set(keys->id, id, "its AccessKeyId"));
	TRY(secret_set(keys->secret, secret, "its SecretAccessKey"));
	TRY(secret_set(keys->token, token, "its SessionToken"));
	if (!*keys->id || !*keys->secret)
		return error_new("it gave no %s", *keys->id ? "SecretAccessKey" : "AccessKeyId");
	keys->expires_ns = NEVER;
	return expiration ? parse_time(expiration, &keys->expires_ns) : NULL;
}

/* For keys that are valid now. Those without an end are fetched each time, as a file is read. */
static uint64_t renewal_time(uint64_t now, uint64_t expires)
{
	uint64_t life = expires - now;

	return expires == NEVER ? 0
	                        : now + least(life - least(life / 2, MARGIN_NS), LONGEST_USE_NS);
}

static struct error *renew(struct aws_cache *cache, aws_fetch_fn *fetch, const void *context)
{
	struct aws_keys keys = { 0 };
	struct error *err = fetch(context, &keys);
	uint64_t now = clock_ns(CLOCK_REALTIME), old_end = cache->keys.expires_ns;

	if (!err && keys.expires_ns <= now)
		err = error_new("the new keys have already expired; check this host's clock");
	if (!err) {
		cache->keys = keys;
		cache->renew_at = renewal_time(now, keys.expires_ns);
		*cache->failure = '\0';
		return NULL;
	}
	if (old_end <= now)
		return err;
	cache->renew_at = now + least((old_end - now) / 2, RETRY_NS);
	snprintf(cache->failure, sizeof(cache->failure),
	         "the old keys stay in use, since their renewal failed: %s", err->message);
	error_free(err);
	return NULL;
}

struct error *aws_cache_get(struct aws_cache *cache, const char *source, aws_fetch_fn *fetch,
                            const void *context, struct credentials *out)
{
	if (!cache->source || strcmp(cache->source, source) != 0) {
		free(cache->source);
		*cache = (struct aws_cache){ .source = must_strdup(source) };
	}
	if (clock_ns(CLOCK_REALTIME) >= cache->renew_at)
		TRY(renew(cache, fetch, context));
	memcpy(out->user, cache->keys.id, MAX_SECRET);
	memcpy(out->secret, cache->keys.secret, MAX_SECRET);
	memcpy(out->token, cache->keys.token, MAX_SECRET);
	if (*cache->failure)
		memcpy(out->warning, cache->failure, MAX_WARNING);
	return NULL;
}
