#include "fleet/sinks/http_client.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "os/library.h"

#define CONNECT_SECONDS 10L
/* A request has this long in all, and a second more for each SLOWEST_RATE bytes that it sends. */
#define REQUEST_SECONDS 20L
#define SLOWEST_RATE (32 * KIB)
#define MAX_KEPT (64 * KIB)
#define MAX_RETRY_AFTER_SECONDS 3600

#undef curl_easy_setopt
#undef curl_easy_getinfo
#define CURL_FUNCTIONS(each)                                                                       \
	each(curl_easy_init) each(curl_easy_reset) each(curl_easy_setopt) each(curl_easy_perform)  \
		each(curl_easy_getinfo) each(curl_easy_strerror) each(curl_slist_append)           \
			each(curl_slist_free_all)

struct http_client {
	struct {
		CURL_FUNCTIONS(LIBRARY_MEMBER)
	};
	CURL *handle;
	const struct buffer *authorities;
};

struct error *http_client_new(const struct buffer *authorities, struct http_client **out)
{
	static const char *const names[] = { CURL_FUNCTIONS(LIBRARY_NAME) NULL };
	auto_free struct http_client *client = must_calloc(1, sizeof(*client));

	TRY(library_open("libcurl.so.4", "libcurl4", names, client));
	client->authorities = authorities;
	client->handle = client->curl_easy_init();
	if (!client->handle)
		return error_new("libcurl did not start");
	*out = take(client);
	return NULL;
}

void http_reply_free(struct http_reply *reply)
{
	buffer_free(&reply->headers);
	buffer_free(&reply->body);
}

char *http_reply_header(const struct http_reply *reply, const char *name)
{
	auto_free char *lines = must_strdup(buffer_text(&reply->headers));

	for (char *rest = lines, *value; (value = strsep(&rest, "\n"));)
		if (!strcasecmp(strsep(&value, ":"), name) && value)
			return must_strdup(text_trim(value));
	return NULL;
}

/* Taking less than it is given makes libcurl end the transfer, so a reply cannot be endless. */
static size_t keep_start(const char *bytes, size_t one, size_t size, void *context)
{
	struct buffer *kept = context;
	size_t taken = size < MAX_KEPT - kept->len ? size : MAX_KEPT - kept->len;

	buffer_add(kept, bytes, taken);
	return taken;
}

#define SET(option, value) client->curl_easy_setopt(client->handle, CURLOPT_##option, value)

static void configure(struct http_client *client, const struct http_request *request)
{
	struct curl_blob authorities = { .data = client->authorities->data,
		                         .len = client->authorities->len,
		                         .flags = CURL_BLOB_NOCOPY };

	client->curl_easy_reset(client->handle);
	SET(URL, request->url);
	SET(USERAGENT, "tallyprof");
	SET(NOSIGNAL, 1L);
	SET(CONNECTTIMEOUT, CONNECT_SECONDS);
	SET(TIMEOUT, REQUEST_SECONDS + (long)(request->body->len / SLOWEST_RATE));
	SET(CUSTOMREQUEST, request->method);
	SET(POSTFIELDS, buffer_text(request->body));
	SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body->len);
	SET(USERNAME, request->user);
	SET(PASSWORD, request->password);
	if (request->signing)
		SET(AWS_SIGV4, request->signing);
	if (authorities.len) {
		SET(CAINFO_BLOB, &authorities);
		SET(CAPATH, NULL);
	}
}

static void read_status(struct http_client *client, struct http_reply *reply)
{
	curl_off_t seconds = 0;

	client->curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &reply->status);
	client->curl_easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &seconds);
	if (reply->status < 200) /* "100 Continue" is no answer yet */
		reply->status = 0;
	if (seconds > MAX_RETRY_AFTER_SECONDS)
		seconds = MAX_RETRY_AFTER_SECONDS;
	reply->retry_after_ns = seconds > 0 ? seconds * NS_PER_S : 0;
}

struct error *http_send(struct http_client *client, const struct http_request *request,
                        struct http_reply *reply)
{
	struct curl_slist *headers = NULL;

	for (size_t i = 0; i < ARRAY_LEN(request->headers); i++)
		if (request->headers[i])
			headers = client->curl_slist_append(headers, request->headers[i]);
	configure(client, request);
	SET(HTTPHEADER, headers);
	SET(WRITEFUNCTION, keep_start);
	SET(WRITEDATA, &reply->body);
	SET(HEADERFUNCTION, keep_start);
	SET(HEADERDATA, &reply->headers);

	CURLcode code = client->curl_easy_perform(client->handle);

	client->curl_slist_free_all(headers);
	read_status(client, reply);
	if (!reply->status)
		return error_new("%s%s", client->curl_easy_strerror(code),
		                 code == CURLE_PEER_FAILED_VERIFICATION
		                         ? "; --ca-file names a private authority"
		                         : "");
	if (reply->status / 100 == 2)
		return NULL;
	/* An answer about credentials may repeat them. */
	if (reply->status == 401 || reply->status == 403)
		return error_new("HTTP %ld; check the credentials", reply->status);
	return error_new("HTTP %ld%s%.*s", reply->status, reply->body.len ? ": " : "", MAX_QUOTED,
	                 buffer_text(&reply->body));
}
