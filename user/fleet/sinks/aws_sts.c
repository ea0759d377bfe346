#include "fleet/sinks/aws_sts.h"

#include <string.h>

#include "fleet/sinks/aws_credentials.h"
#include "fleet/sinks/aws_reply.h"

struct exchange {
	struct http_client *client;
	const struct credentials *credentials;
	const char *url, *session;
};

static struct aws_cache cache;

static void add_field(struct buffer *form, const char *name, const char *value)
{
	buffer_printf(form, "&%s=", name);
	for (const char *at = value; *at; at++) {
		if (strchr(NAME_LETTERS, *at))
			buffer_putc(form, *at);
		else
			buffer_printf(form, "%%%02X", (uint8_t)*at);
	}
}

static struct error *ask(const struct exchange *exchange, struct aws_keys *out)
{
	const struct credentials *credentials = exchange->credentials;
	auto_buffer struct buffer form = { 0 };
	auto_http_reply struct http_reply reply = { 0 };

	buffer_puts(&form, "Action=AssumeRoleWithWebIdentity&Version=2011-06-15");
	add_field(&form, "RoleArn", credentials->aws.role);
	add_field(&form, "RoleSessionName", exchange->session);
	add_field(&form, "WebIdentityToken", credentials->web_identity);

	/* The token vouches for the request, so it is not signed. */
	struct http_request request = {
		.method = "POST",
		.url = exchange->url,
		.headers = { "Content-Type: application/x-www-form-urlencoded" },
		.body = &form,
	};
	AUTO(error) err = http_send(exchange->client, &request, &reply);

	if (!err)
		return aws_reply_keys(&reply, out);
	return reply.status ? aws_reply_error(&reply, credentials) : take(err);
}

static struct error *fetch(const void *context, struct aws_keys *out)
{
	const struct exchange *exchange = context;
	struct error *err = ask(exchange, out);

	return err ? error_wrap(err, "STS at %s", exchange->url) : NULL;
}

struct error *aws_sts_get(struct sending *sending, const char *host)
{
	const struct aws_settings *aws = &sending->credentials.aws;
	auto_free char *url = *aws->sts_endpoint ? must_strdup(aws->sts_endpoint)
	                                         : must_asprintf("https://sts.%s.%s", aws->region,
	                                                         aws_domain(aws->region));
	/* STS takes a name of up to 64 characters. */
	auto_free char *session =
		*aws->session ? must_strdup(aws->session) : must_asprintf("tallyprof-%.54s", host);
	auto_free char *source = must_asprintf("%s %s", url, aws->role);
	struct exchange exchange = { .client = sending->sender->client,
		                     .credentials = &sending->credentials,
		                     .url = url,
		                     .session = session };

	return aws_cache_get(&cache, source, fetch, &exchange, &sending->credentials);
}

void aws_sts_renew_soon(void)
{
	cache.renew_at = 0;
}
