/*
 * An S3 store. A window goes to PREFIX/DATE/HOST/NAME: a key of its own, so that sending it twice
 * changes nothing.
 */
#include <ctype.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "fleet/sinks/sending.h"
#include "os/input.h"
#include "profile/totals.h"

enum {
	URL,
	ENDPOINT,
	REGION,
	CREDENTIALS_FILE,
};

static const char *region_of(const struct sink_settings *settings)
{
	const char *choices[] = { settings->values[REGION], getenv("AWS_REGION"),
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
	const struct sink_settings *settings = sending->sender->settings;
	const struct recording *recording = &sending->window->recording;
	const char *bucket = settings->values[URL] + strlen("s3://");
	int bucket_size = (int)strcspn(bucket, "/");
	time_t start = (time_t)(recording->start_ns / NS_PER_S);
	char date[32];
	struct tm fields;

	/* A dot in a bucket's name would not match the certificate of its own host name. */
	if (settings->values[ENDPOINT]) {
		buffer_puts(url, settings->values[ENDPOINT]);
		add_slash(url);
		buffer_puts(url, bucket);
	} else if (memchr(bucket, '.', bucket_size)) {
		buffer_printf(url, "https://s3.%s.amazonaws.com/%s", region_of(settings), bucket);
	} else {
		buffer_printf(url, "https://%.*s.s3.%s.amazonaws.com%s", bucket_size, bucket,
		              region_of(settings), bucket + bucket_size);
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

static struct error *send_window(struct sending *sending)
{
	const struct credentials *credentials = &sending->credentials;
	auto_free char *signing =
		must_asprintf("aws:amz:%s:s3", region_of(sending->sender->settings));
	auto_free char *token =
		*credentials->token ? must_asprintf("x-amz-security-token: %s", credentials->token)
				    : NULL;
	auto_buffer struct buffer url = { 0 };
	auto_http_reply struct http_reply reply = { 0 };
	uint64_t samples = profile_totals(sending->window).samples;

	if (!sending_next_part(sending, 0, samples))
		return NULL;
	spell_url(sending, &url);

	/* The payload need not be signed, since a capture has a checksum of its own. */
	struct http_request request = {
		.method = "PUT",
		.url = url.data,
		.headers = { "Content-Type: application/octet-stream",
		             "x-amz-content-sha256: UNSIGNED-PAYLOAD", token },
		.body = sending->bytes,
		.user = credentials->user,
		.password = credentials->secret,
		.signing = signing,
	};
	struct error *err = sending_request(sending, &request, &reply);

	if (!err)
		return sending_accept(sending);
	return reply.status == 413 ? sending_reject(sending, samples, err) : err;
}

static struct error *check(const struct sink_settings *settings)
{
	const char *url = settings->values[URL];

	TRY(settings_check_url("--s3-endpoint", settings->values[ENDPOINT]));
	if (url && (strncmp(url, "s3://", 5) != 0 || url[5] == '/' ||
	            !settings_has_only(url + 5, NAME_LETTERS "/") || strstr(url + 5, "//") ||
	            strstr(url, "/.")))
		return error_usage(
			"--upload takes s3://BUCKET/PREFIX, of letters, digits and - _ . /");
	if (!settings_has_only(settings->values[REGION], NAME_LETTERS))
		return error_usage("--s3-region takes letters, digits and - _ .");
	return settings_are_stray(settings)
	               ? error_usage("the --s3-* options need --upload s3://BUCKET/PREFIX")
	               : NULL;
}

/* The AWS tools' own file: the profile that AWS_PROFILE names, or the default one. */
static struct error *read_aws_file(const char *path, struct credentials *out)
{
	auto_free char *wanted =
		must_asprintf("[%s]", getenv("AWS_PROFILE") ? getenv("AWS_PROFILE") : "default");
	auto_buffer struct buffer text = { 0 };
	bool is_inside = true;

	TRY(read_file(path, MAX_CREDENTIALS_FILE, &text));
	for (char *rest = text.data ? text_skip_mark(text.data) : NULL, *value;
	     (value = strsep(&rest, "\r\n"));) {
		const char *key = text_trim(strsep(&value, "="));

		if (*key == '[')
			is_inside = !strcmp(key, wanted);
		else if (is_inside && !strcasecmp(key, "aws_access_key_id"))
			TRY(secret_set(out->user, value, path));
		else if (is_inside && !strcasecmp(key, "aws_secret_access_key"))
			TRY(secret_set(out->secret, value, path));
		else if (is_inside && !strcasecmp(key, "aws_session_token"))
			TRY(secret_set(out->token, value, path));
	}
	return *out->user && *out->secret
	               ? NULL
	               : error_new("%s has no aws_access_key_id and aws_secret_access_key under %s",
	                           path, wanted);
}

static struct error *read_credentials(const struct sink_settings *settings, struct credentials *out)
{
	if (settings->values[CREDENTIALS_FILE])
		return read_aws_file(settings->values[CREDENTIALS_FILE], out);
	TRY(secret_read(out->user, NULL, "AWS_ACCESS_KEY_ID"));
	TRY(secret_read(out->secret, NULL, "AWS_SECRET_ACCESS_KEY"));
	TRY(secret_read(out->token, NULL, "AWS_SESSION_TOKEN"));
	return *out->user && *out->secret
	               ? NULL
	               : error_usage("--upload needs --s3-credentials-file, or AWS_ACCESS_KEY_ID "
	                             "and AWS_SECRET_ACCESS_KEY");
}

const struct sink s3_sink = {
	.name = "upload",
	.options = {
		[URL] = { .name = "upload", .value_name = "s3://BUCKET/PREFIX", .help = "put each window in this store" },
		[ENDPOINT] = { .name = "s3-endpoint", .value_name = "URL", .help = "default: Amazon's" },
		[REGION] = { .name = "s3-region", .value_name = "NAME", .help = "default: $AWS_REGION, or us-east-1" },
		[CREDENTIALS_FILE] = { .name = "s3-credentials-file", .value_name = "FILE", .help = "as ~/.aws/credentials; default: $AWS_ACCESS_KEY_ID\nand $AWS_SECRET_ACCESS_KEY" },
	},
	.check = check,
	.read_credentials = read_credentials,
	.send = send_window,
};
