/* Puts a window at PREFIX/DATE/HOST/NAME. The key is the window's own, so a repeat changes nothing.
 */
#include <ctype.h>
#include <string.h>

#include "base/units.h"
#include "fleet/sending.h"
#include "os/clock.h"
#include "profile/totals.h"

static const char *region_of(const struct backends *backends)
{
	const char *choices[] = { backends->s3_region, getenv("AWS_REGION"),
		                  getenv("AWS_DEFAULT_REGION") };

	for (size_t i = 0; i < ARRAY_LEN(choices); i++)
		if (choices[i] && *choices[i])
			return choices[i];
	return "us-east-1";
}

static void add_slash(struct buffer *url)
{
	if (url->data[url->len - 1] != '/')
		buffer_putc(url, '/');
}

static void spell_url(const struct sending *sending, struct buffer *url)
{
	const struct backends *backends = sending->backends;
	const struct recording *recording = &sending->window->recording;
	const char *bucket = backends->upload_url + strlen("s3://");
	int bucket_size = (int)strcspn(bucket, "/");
	time_t start = (time_t)(recording->start_ns / NS_PER_S);
	char date[32];
	struct tm fields;

	/* A dot in a bucket's name would not match the certificate of its own host name. */
	if (backends->s3_endpoint) {
		buffer_puts(url, backends->s3_endpoint);
		add_slash(url);
		buffer_puts(url, bucket);
	} else if (memchr(bucket, '.', bucket_size)) {
		buffer_printf(url, "https://s3.%s.amazonaws.com/%s", region_of(backends), bucket);
	} else {
		buffer_printf(url, "https://%.*s.s3.%s.amazonaws.com%s", bucket_size, bucket,
		              region_of(backends), bucket + bucket_size);
	}
	add_slash(url);
	strftime(date, sizeof(date), "%F/", gmtime_r(&start, &fields));
	buffer_puts(url, date);
	for (const char *at = profile_text(sending->window, recording->host); *at; at++)
		buffer_putc(url, isalnum((unsigned char)*at) || *at == '-' ||
		                                 (*at == '.' && url->data[url->len - 1] != '/')
		                         ? *at
		                         : '_');
	add_slash(url);
	buffer_puts(url, sending->delivery->name);
}

struct error *send_to_s3(struct sending *sending)
{
	const struct credentials *credentials = &sending->delivery->credentials;
	auto_free char *signing = must_asprintf("aws:amz:%s:s3", region_of(sending->backends));
	auto_free char *token =
		*credentials->token ? must_asprintf("x-amz-security-token: %s", credentials->token)
				    : NULL;
	auto_buffer struct buffer url = { 0 };
	long status;

	spell_url(sending, &url);

	/* A capture has a checksum of its own. */
	struct http_request request = { "PUT",
		                        url.data,
		                        { "Content-Type: application/octet-stream",
		                          "x-amz-content-sha256: UNSIGNED-PAYLOAD", token },
		                        sending->bytes,
		                        credentials->user,
		                        credentials->secret,
		                        signing };
	struct error *err = http_send(sending->client, &request, &status);

	if (status != 413)
		return err;
	sending_reject(sending, profile_totals(sending->window).samples, err);
	return NULL;
}
