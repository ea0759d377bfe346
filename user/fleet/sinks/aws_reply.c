#include "fleet/sinks/aws_reply.h"

#include <string.h>

#include "base/text.h"

/* So many bytes in a row of a secret are taken for an echo of it, even if the rest is encoded. */
#define ECHO_SIZE 8

/*
 * The text of the first <name> element, or NULL. Free it. These replies are flat, and the elements
 * that we want have no attributes. Entities stay as they are: codes, regions and keys have none.
 */
static char *element_text(const struct http_reply *reply, const char *name)
{
	auto_free char *tag = must_asprintf("<%s>", name);
	const char *text = strstr(buffer_text(&reply->body), tag);

	if (!text)
		return NULL;
	text += strlen(tag);

	size_t size = strcspn(text, "<");
	auto_free char *copy = must_asprintf("%.*s", (int)size, text);

	return text[size] ? must_strdup(text_trim(copy)) : NULL;
}

static bool echoes(const char *text, const char *secret)
{
	size_t size = strnlen(secret, ECHO_SIZE);

	for (size_t at = 0; size && at < MAX_QUOTED && strnlen(text + at, size) == size; at++)
		if (memmem(secret, strlen(secret), text + at, size))
			return true;
	return false;
}

static bool can_quote(const char *text, const struct credentials *sent)
{
	return text && *text && !echoes(text, sent->user) && !echoes(text, sent->secret) &&
	       !echoes(text, sent->token) && !echoes(text, sent->web_identity);
}

struct error *aws_reply_error(const struct http_reply *reply, const struct credentials *sent)
{
	auto_free char *code = element_text(reply, "Code");
	auto_free char *message =
		code ? element_text(reply, "Message") : must_strdup(buffer_text(&reply->body));
	auto_buffer struct buffer text = { 0 };

	if (can_quote(code, sent))
		buffer_printf(&text, " %.*s", MAX_NAME - 1, code);
	if (can_quote(message, sent))
		buffer_printf(&text, ": %.*s", MAX_QUOTED, text_trim(message));
	return error_new("HTTP %ld%s", reply->status, buffer_text(&text));
}

bool aws_reply_refuses_keys(const struct http_reply *reply)
{
	static const char *const codes[] = { "ExpiredToken", "InvalidAccessKeyId", "InvalidToken",
		                             "InvalidTokenId", "TokenRefreshRequired" };
	auto_free char *code = element_text(reply, "Code");

	for (size_t i = 0; code && i < ARRAY_LEN(codes); i++)
		if (!strcmp(code, codes[i]))
			return true;
	return false;
}

char *aws_reply_region(const struct http_reply *reply, const struct credentials *sent)
{
	auto_free char *region = http_reply_header(reply, "x-amz-bucket-region");

	if (!region)
		region = element_text(reply, "Region");
	return can_quote(region, sent) && settings_has_only(region, NAME_LETTERS) &&
	                       strlen(region) < MAX_NAME
	               ? take(region)
	               : NULL;
}

struct error *aws_reply_keys(const struct http_reply *reply, struct aws_keys *out)
{
	auto_free char *id = element_text(reply, "AccessKeyId");
	auto_free char *secret = element_text(reply, "SecretAccessKey");
	auto_free char *token = element_text(reply, "SessionToken");
	auto_free char *expiration = element_text(reply, "Expiration");

	TRY(aws_keys_set(out, id, secret, token, expiration));
	return token && expiration ? NULL : error_new("it gave no SessionToken and Expiration");
}
