#include "fleet/sinks/http_client.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "os/library.h"

#define CONNECT_SECONDS 10L
/* A transfer fails if it makes no headway for this long. */
#define STALLED_SECONDS 30L
#define MAX_QUOTED 200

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

static size_t keep_start(const char *bytes, size_t one, size_t size, void *context)
{
	struct buffer *answer = context;
	size_t room = MAX_QUOTED - answer->len;

	buffer_add(answer, bytes, size < room ? size : room);
	return size;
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
	SET(LOW_SPEED_LIMIT, 1L);
	SET(LOW_SPEED_TIME, STALLED_SECONDS);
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

struct error *http_send(struct http_client *client, const struct http_request *request,
                        long *status)
{
	struct curl_slist *headers = NULL;
	auto_buffer struct buffer answer = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(request->headers); i++)
		if (request->headers[i])
			headers = client->curl_slist_append(headers, request->headers[i]);
	configure(client, request);
	SET(HTTPHEADER, headers);
	SET(WRITEFUNCTION, keep_start);
	SET(WRITEDATA, &answer);

	CURLcode code = client->curl_easy_perform(client->handle);

	client->curl_slist_free_all(headers);
	*status = 0;
	if (code != CURLE_OK)
		return error_new("%s%s", client->curl_easy_strerror(code),
		                 code == CURLE_PEER_FAILED_VERIFICATION
		                         ? "; --ca-file names a private authority"
		                         : "");
	client->curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, status);
	/* An answer about credentials may repeat them. */
	if (*status == 401 || *status == 403)
		return error_new("HTTP %ld; check the credentials", *status);
	return *status / 100 == 2 ? NULL : error_new("HTTP %ld: %s", *status, buffer_text(&answer));
}
