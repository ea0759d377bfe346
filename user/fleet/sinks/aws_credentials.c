#include "fleet/sinks/aws_credentials.h"

#include <errno.h>
#include <stdio.h>

#include "fleet/sinks/aws_file.h"
#include "fleet/sinks/aws_process.h"
#include "os/input.h"

/* One of the two files. */
struct source {
	char *path; /* NULL if it is not read */
	struct aws_file file;
};

struct aws_profile {
	const struct aws_options *options;
	const char *name;
	struct source credentials, config;
};

/* A setting, and what to call it in a message. */
struct choice {
	const char *value, *name;
};

static void profile_close(struct aws_profile *profile)
{
	free(profile->credentials.path);
	aws_file_free(&profile->credentials.file);
	free(profile->config.path);
	aws_file_free(&profile->config.file);
}

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static bool has_keys_in_environment(void)
{
	return variable("AWS_ACCESS_KEY_ID") && variable("AWS_SECRET_ACCESS_KEY");
}

static struct error *source_load(struct source *source)
{
	TRY(read_file(source->path, MAX_CREDENTIALS_FILE, &source->file.text));
	return error_about(source->path, aws_file_parse(&source->file));
}

/* As for the AWS tools, a file that does not exist is an empty one. usual_path may be NULL. */
static struct error *source_find(struct source *source, const char *name, const char *usual_path)
{
	const char *path = variable(name) ? variable(name) : usual_path, *home = variable("HOME");

	if (!path || (!home && !strncmp(path, "~/", 2)))
		return NULL;
	source->path =
		strncmp(path, "~/", 2) ? must_strdup(path) : must_asprintf("%s%s", home, path + 1);

	AUTO(error) err = source_load(source);

	return err && err->os_code != ENOENT && err->os_code != ENOTDIR ? take(err) : NULL;
}

/* An agent that is handed its keys is not redirected by what happens to be in its user's home. */
static struct error *profile_open(struct aws_profile *profile)
{
	const char *given = profile->options->credentials_file;
	bool looks_at_home = !given && !has_keys_in_environment();

	profile->name = variable("AWS_PROFILE") ? variable("AWS_PROFILE") : "default";
	if (given) {
		profile->credentials.path = must_strdup(given);
		TRY(source_load(&profile->credentials));
	} else {
		TRY(source_find(&profile->credentials, "AWS_SHARED_CREDENTIALS_FILE",
		                looks_at_home ? "~/.aws/credentials" : NULL));
	}
	return source_find(&profile->config, "AWS_CONFIG_FILE",
	                   looks_at_home ? "~/.aws/config" : NULL);
}

/*
 * The credentials file has [NAME], and the config file [profile NAME] or [default]. The agent's own
 * file may be a copy of either.
 */
static const char *source_get(const struct aws_profile *profile, const struct source *source,
                              const char *key)
{
	bool is_config = source == &profile->config;
	const char *value = NULL;

	if (!is_config || !strcmp(profile->name, "default"))
		value = aws_file_get(&source->file, "", profile->name, "", key);
	if (!value && (is_config || profile->options->credentials_file))
		value = aws_file_get(&source->file, "profile", profile->name, "", key);
	return value;
}

static struct choice from_profile(const struct aws_profile *profile, const char *key)
{
	const char *value = source_get(profile, &profile->credentials, key);

	return (struct choice){ .value = value ? value : source_get(profile, &profile->config, key),
		                .name = key };
}

static struct choice from_variable(const char *name)
{
	return (struct choice){ .value = variable(name), .name = name };
}

static struct choice either(struct choice first, struct choice second)
{
	return first.value ? first : second;
}

static struct error *keep(char *out, size_t size, struct choice choice)
{
	return (size_t)snprintf(out, size, "%s", choice.value ? choice.value : "") < size
	               ? NULL
	               : error_usage("%s must be under %zu bytes", choice.name, size);
}

static struct error *read_region(const struct aws_profile *profile, char out[MAX_NAME])
{
	struct choice region = { .value = profile->options->region, .name = "--s3-region" };

	region = either(region, from_variable("AWS_REGION"));
	region = either(region, from_variable("AWS_DEFAULT_REGION"));
	region = either(region, from_profile(profile, "region"));
	region = either(region, (struct choice){ .value = "us-east-1" });
	if (!settings_has_only(region.value, NAME_LETTERS))
		return error_usage("%s takes letters, digits and - _ .", region.name);
	return keep(out, MAX_NAME, region);
}

/* service is "s3" or "sts", and own_variable the one that is for it alone. */
static struct choice find_endpoint(const struct aws_profile *profile, const char *service,
                                   const char *own_variable)
{
	const char *section = from_profile(profile, "services").value;
	const char *ignore = either(from_variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"),
	                            from_profile(profile, "ignore_configured_endpoint_urls"))
	                             .value;
	struct choice url = either(from_variable(own_variable), from_variable("AWS_ENDPOINT_URL"));
	const struct source *sources[] = { &profile->credentials, &profile->config };

	if (ignore && !strcasecmp(ignore, "true"))
		return (struct choice){ 0 };
	for (size_t i = 0; section && !url.value && i < ARRAY_LEN(sources); i++)
		url = (struct choice){ .value = aws_file_get(&sources[i]->file, "services", section,
			                                     service, "endpoint_url"),
			               .name = "endpoint_url" };
	return either(url, from_profile(profile, "endpoint_url"));
}

static struct error *keep_url(char out[MAX_ADDRESS], struct choice url)
{
	TRY(settings_check_url(url.name, url.value));
	return keep(out, MAX_ADDRESS, url);
}

static bool has_keys(const struct aws_profile *profile, const struct source *source)
{
	return source_get(profile, source, "aws_access_key_id") &&
	       source_get(profile, source, "aws_secret_access_key");
}

static struct error *read_keys(const struct aws_profile *profile, const struct source *source,
                               struct credentials *out)
{
	TRY(secret_set(out->user, source_get(profile, source, "aws_access_key_id"), source->path));
	TRY(secret_set(out->secret, source_get(profile, source, "aws_secret_access_key"),
	               source->path));
	return secret_set(out->token, source_get(profile, source, "aws_session_token"),
	                  source->path);
}

static struct error *read_keys_in_environment(struct credentials *out)
{
	TRY(secret_read(out->user, NULL, "AWS_ACCESS_KEY_ID"));
	TRY(secret_read(out->secret, NULL, "AWS_SECRET_ACCESS_KEY"));
	return secret_read(out->token, NULL, "AWS_SESSION_TOKEN");
}

/* --s3-credentials-file overrides an identity in the environment. */
static struct choice of_identity(const struct aws_profile *profile, const char *name,
                                 const char *key)
{
	return profile->options->credentials_file
	               ? from_profile(profile, key)
	               : either(from_variable(name), from_profile(profile, key));
}

/* While its file cannot be read, the last token stands in: the keys that it gave may be valid. */
static struct error *read_token(struct choice file, struct credentials *out)
{
	static char last[MAX_SECRET];
	AUTO(error) err = error_about(file.name, secret_read(out->web_identity, file.value, NULL));

	if (!err) {
		memcpy(last, out->web_identity, MAX_SECRET);
	} else if (*last) {
		memcpy(out->web_identity, last, MAX_SECRET);
		snprintf(out->warning, sizeof(out->warning), "the old token stays in use: %s",
		         err->message);
	}
	return *last ? NULL : take(err);
}

static struct error *read_web_identity(const struct aws_profile *profile, struct choice token_file,
                                       struct credentials *out)
{
	struct choice role = of_identity(profile, "AWS_ROLE_ARN", "role_arn");

	if (!role.value)
		return error_usage("%s needs AWS_ROLE_ARN, or role_arn in the profile",
		                   token_file.name);
	TRY(keep(out->aws.role, sizeof(out->aws.role), role));
	TRY(keep(out->aws.session, sizeof(out->aws.session),
	         of_identity(profile, "AWS_ROLE_SESSION_NAME", "role_session_name")));
	TRY(keep_url(out->aws.sts_endpoint, find_endpoint(profile, "sts", "AWS_ENDPOINT_URL_STS")));
	return read_token(token_file, out);
}

/* Whether the profile gets its keys in a way that only the AWS tools know. */
static struct error *check_supported(const struct aws_profile *profile)
{
	static const char *const keys[] = { "source_profile", "credential_source", "sso_session",
		                            "sso_start_url" };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (from_profile(profile, keys[i]).value)
			return error_usage(
				"the AWS profile '%s' has %s, which is not supported; use "
				"another with credential_process = aws configure "
				"export-credentials --profile %s",
				profile->name, keys[i], profile->name);
	if (from_profile(profile, "role_arn").value)
		return error_usage(
			"the AWS profile '%s' has role_arn, which needs web_identity_token_file",
			profile->name);
	return NULL;
}

static struct error *explain_absence(const struct aws_profile *profile)
{
	const struct source *credentials = &profile->credentials, *config = &profile->config;

	if (profile->options->credentials_file)
		return error_new(
			"%s has no aws_access_key_id and aws_secret_access_key under [%s], "
			"nor credential_process or web_identity_token_file",
			credentials->path, profile->name);
	return error_usage("--upload needs --s3-credentials-file, or AWS_ACCESS_KEY_ID and "
	                   "AWS_SECRET_ACCESS_KEY, or AWS_WEB_IDENTITY_TOKEN_FILE, or a profile "
	                   "'%s' with credentials in %s or %s; no metadata service is asked",
	                   profile->name,
	                   credentials->path ? credentials->path : "AWS_SHARED_CREDENTIALS_FILE",
	                   config->path ? config->path : "AWS_CONFIG_FILE");
}

static struct error *read_identity(const struct aws_profile *profile, struct credentials *out)
{
	struct choice token_file =
		of_identity(profile, "AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
	const char *command = from_profile(profile, "credential_process").value;

	if (profile->options->credentials_file && has_keys(profile, &profile->credentials))
		return read_keys(profile, &profile->credentials, out);
	if (!profile->options->credentials_file && has_keys_in_environment())
		return read_keys_in_environment(out);
	if (token_file.value)
		return read_web_identity(profile, token_file, out);
	TRY(check_supported(profile));
	if (has_keys(profile, &profile->credentials))
		return read_keys(profile, &profile->credentials, out);
	if (command)
		return aws_process_get(command, out);
	return has_keys(profile, &profile->config) ? read_keys(profile, &profile->config, out)
	                                           : explain_absence(profile);
}

struct error *aws_credentials_read(const struct aws_options *options, struct credentials *out)
{
	__attribute__((cleanup(profile_close))) struct aws_profile profile = { .options = options };
	struct choice endpoint = { .value = options->endpoint, .name = "--s3-endpoint" };

	TRY(profile_open(&profile));
	TRY(read_region(&profile, out->aws.region));
	TRY(keep_url(out->aws.endpoint,
	             either(endpoint, find_endpoint(&profile, "s3", "AWS_ENDPOINT_URL_S3"))));
	return read_identity(&profile, out);
}
