#include "fleet/backends.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "os/input.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define MAX_CREDENTIALS_FILE (64 * KIB)

const char *const destination_names[DESTINATIONS] = { "push", "upload" };

static struct error *set_secret(char out[MAX_SECRET], const char *text, const char *source)
{
	auto_free char *copy = must_strdup(text ? text : "");
	const char *secret = text_trim(text_skip_mark(copy));

	for (const char *at = secret; *at; at++)
		if (iscntrl((unsigned char)*at) || at - secret >= MAX_SECRET - 1)
			return error_new("%s must be one line of under %d bytes", source,
			                 MAX_SECRET);
	snprintf(out, MAX_SECRET, "%s", secret);
	return NULL;
}

static struct error *read_secret(char out[MAX_SECRET], const char *path, const char *variable)
{
	auto_buffer struct buffer text = { 0 };

	if (!path)
		return set_secret(out, getenv(variable), variable);
	TRY(read_file(path, MAX_CREDENTIALS_FILE, &text));
	if (strlen(buffer_text(&text)) != text.len)
		return error_new("%s is not plain text; save it as UTF-8", path);
	TRY(set_secret(out, buffer_text(&text), path));
	return *out ? NULL : error_new("%s is empty; put the secret in it", path);
}

static struct error *read_push_credentials(const struct backends *backends, struct credentials *out)
{
	TRY(set_secret(out->user, backends->push_user, "--push-user"));
	TRY(read_secret(out->secret, backends->password_file, "TALLYPROF_PUSH_PASSWORD"));
	TRY(read_secret(out->token, backends->token_file, "TALLYPROF_PUSH_TOKEN"));
	if (!*out->user != !*out->secret)
		return error_usage("Basic authentication takes --push-user, and "
		                   "--push-password-file or TALLYPROF_PUSH_PASSWORD");
	return *out->user && *out->token
	               ? error_usage("give a password or a token for --push, not both")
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
		char *field = !strcasecmp(key, "aws_access_key_id")       ? out->user
		              : !strcasecmp(key, "aws_secret_access_key") ? out->secret
		              : !strcasecmp(key, "aws_session_token")     ? out->token
		                                                          : NULL;

		is_inside = *key == '[' ? !strcmp(key, wanted) : is_inside;
		if (field && is_inside)
			TRY(set_secret(field, value, path));
	}
	return *out->user && *out->secret
	               ? NULL
	               : error_new("%s has no aws_access_key_id and aws_secret_access_key under %s",
	                           path, wanted);
}

struct error *backends_read_credentials(const struct backends *backends,
                                        enum destination destination, struct credentials *out)
{
	memset(out, 0, sizeof(*out));
	if (destination == DESTINATION_PUSH)
		return read_push_credentials(backends, out);
	if (backends->s3_credentials_file)
		return read_aws_file(backends->s3_credentials_file, out);
	TRY(read_secret(out->user, NULL, "AWS_ACCESS_KEY_ID"));
	TRY(read_secret(out->secret, NULL, "AWS_SECRET_ACCESS_KEY"));
	TRY(read_secret(out->token, NULL, "AWS_SESSION_TOKEN"));
	return *out->user && *out->secret
	               ? NULL
	               : error_usage("--upload needs --s3-credentials-file, or AWS_ACCESS_KEY_ID "
	                             "and AWS_SECRET_ACCESS_KEY");
}

/* The URL is not repeated, since it may hold the very password that is refused. */
static struct error *check_url(const char *option, const char *url)
{
	if (!url)
		return NULL;

	size_t scheme = !strncasecmp(url, "https://", 8)  ? 8
	                : !strncasecmp(url, "http://", 7) ? 7
	                                                  : 0;

	if (strchr(url, '@'))
		return error_usage("%s: a URL is no place for a password, since others can read "
		                   "it; give the secret in a file",
		                   option);
	if (!scheme || !url[scheme] || url[scheme] == '/' || strpbrk(url, " \t\r\n?#"))
		return error_usage("%s takes a URL like https://host:4040", option);
	return NULL;
}

static bool has_only(const char *text, const char *letters)
{
	return !text || (*text && !text[strspn(text, letters)]);
}

struct error *backends_check(const struct backends *backends)
{
	const char *upload = backends->upload_url;
	struct credentials credentials;

	TRY(check_url("--push", backends->push_url));
	TRY(check_url("--s3-endpoint", backends->s3_endpoint));
	if (upload && (strncmp(upload, "s3://", 5) != 0 || upload[5] == '/' ||
	               !has_only(upload + 5, NAME_LETTERS "/") || strstr(upload + 5, "//") ||
	               strstr(upload, "/.")))
		return error_usage(
			"--upload takes s3://BUCKET/PREFIX, of letters, digits and - _ . /");
	if (!has_only(backends->tenant, NAME_LETTERS "!*'()") ||
	    !has_only(backends->s3_region, NAME_LETTERS))
		return error_usage("--tenant and --s3-region take letters, digits and - _ .");
	if (!backends->push_url && (backends->tenant || backends->push_user ||
	                            backends->password_file || backends->token_file))
		return error_usage("--tenant and the --push-* options need --push URL");
	if (!upload &&
	    (backends->s3_endpoint || backends->s3_region || backends->s3_credentials_file))
		return error_usage("the --s3-* options need --upload s3://BUCKET/PREFIX");
	for (enum destination destination = 0; destination < DESTINATIONS; destination++)
		if (backends_have(backends, destination))
			TRY(backends_read_credentials(backends, destination, &credentials));
	return NULL;
}
