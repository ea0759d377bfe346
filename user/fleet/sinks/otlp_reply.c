#include "fleet/sinks/otlp_reply.h"

#include <inttypes.h>
#include <string.h>

#include "base/proto.h"
#include "base/text.h"
#include "fleet/sinks/otlp_headers.h"

/* Field numbers, each named after its message. Status is google.rpc.Status. */
enum {
	RESPONSE_PARTIAL_SUCCESS = 1,
	PARTIAL_SUCCESS_REJECTED = 1,
	PARTIAL_SUCCESS_MESSAGE = 2,
	STATUS_MESSAGE = 2,
};

static bool type_has(const struct http_reply *reply, const char *part)
{
	auto_free char *type = http_reply_header(reply, "Content-Type");

	return type && strcasestr(type, part);
}

/* Appends the server's own words to `why`, if it gave any. */
static struct error *quote(struct error *why, struct cursor words, const char *headers)
{
	AUTO(error) start = why;
	auto_buffer struct buffer text = { 0 };

	buffer_add(&text, words.at, words.left);
	/* Before it is cut, or the start of a secret could be left at its end. */
	otlp_headers_hide(headers, &text);

	const char *trimmed = text.data ? text_trim(text.data) : "";

	return error_new("%s%s%.*s", start->message, *trimmed ? ": " : "", MAX_QUOTED, trimmed);
}

static struct otlp_verdict read_success(const struct http_reply *reply, struct cursor body,
                                        const char *headers)
{
	/* A web application answers so at any path, and keeps nothing. */
	if (type_has(reply, "text/html"))
		return (struct otlp_verdict){
			.fate = OTLP_REJECTED,
			.rejected_profiles = ALL_PROFILES,
			.why = error_new("the answer is a web page; check the URL of --otlp"),
		};

	struct cursor partial = proto_find_bytes(body, RESPONSE_PARTIAL_SUCCESS);
	int64_t rejected = (int64_t)proto_find_uint(partial, PARTIAL_SUCCESS_REJECTED);
	struct cursor words = proto_find_bytes(partial, PARTIAL_SUCCESS_MESSAGE);

	if (rejected > 0)
		return (struct otlp_verdict){
			.fate = OTLP_REJECTED,
			.rejected_profiles = rejected,
			.why = quote(error_new("partial success, with rejected_profiles=%" PRId64,
			                       rejected),
			             words, headers),
		};
	return (struct otlp_verdict){
		.fate = OTLP_ACCEPTED,
		.why = words.left ? quote(error_new("the server warns"), words, headers) : NULL,
	};
}

static struct error *describe_failure(const struct http_reply *reply, struct cursor body,
                                      const char *headers)
{
	/* An answer about credentials may repeat them, in a form that cannot be hidden. */
	if (reply->status == 401 || reply->status == 403)
		return error_new("HTTP %ld; check the credentials in --otlp-headers-file",
		                 reply->status);

	/* The protocol asks for a Status, but proxies and some servers answer in plain text. */
	struct error *why = quote(
		error_new("HTTP %ld", reply->status),
		type_has(reply, "proto") ? proto_find_bytes(body, STATUS_MESSAGE) : body, headers);

	if (reply->status == 404)
		return error_advise(
			why, "check the URL, and that the server has a pipeline for profiles");
	return reply->status / 100 == 3
	               ? error_advise(why, "give --otlp the URL to which this leads")
	               : why;
}

struct otlp_verdict otlp_reply_read(const struct http_reply *reply, const char *headers)
{
	struct cursor body = cursor_over(reply->body.data, reply->body.len);
	long status = reply->status;

	if (status / 100 == 2)
		return read_success(reply, body, headers);

	bool may_retry = status == 429 || status == 502 || status == 503 || status == 504;

	return (struct otlp_verdict){ .fate = may_retry ? OTLP_RETRY : OTLP_REJECTED,
		                      .rejected_profiles = may_retry ? 0 : ALL_PROFILES,
		                      .why = describe_failure(reply, body, headers) };
}
