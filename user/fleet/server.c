#include "fleet/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <string.h>

#include "export/pprof_encoder.h"
#include "fleet/request.h"
#include "os/channel.h"
#include "os/input.h"
#include "os/library.h"
#include "profile/capture/capture.h"

#define DEFAULT_SECONDS 30
#define MAX_CONNECTIONS 32U
#define IDLE_SECONDS 10U
#define ANSWER_TIMEOUT_MS 10000

#define MHD_FUNCTIONS(each)                                                                        \
	each(MHD_start_daemon) each(MHD_lookup_connection_value)                                   \
		each(MHD_create_response_from_buffer) each(MHD_add_response_header)                \
			each(MHD_queue_response) each(MHD_destroy_response)                        \
				each(MHD_set_connection_option)

struct server {
	struct {
		MHD_FUNCTIONS(LIBRARY_MEMBER)
	};
	int socket, requests;
};

struct reply {
	unsigned status;
	const char *type;
	struct buffer body;
};

struct error *server_bind(const char *address, int *out)
{
	const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
	bool has_brackets = colon && colon > address + 1 && *address == '[' && colon[-1] == ']';
	auto_free char *host =
		colon ? must_asprintf("%.*s", (int)(colon - address) - 2 * has_brackets,
	                              address + has_brackets)
		      : must_strdup("127.0.0.1");
	struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM }, *found;
	uint64_t number;

	if (failed(parse_count(port, 1, UINT16_MAX, &number)))
		return error_usage("--listen takes PORT or HOST:PORT, not '%s'", address);
#ifdef STATIC_BUILD
	return error_new(
		"this static build has no HTTP server; use the ordinary build of tallyprof");
#endif
	int code = getaddrinfo(*host ? host : NULL, port, &hints, &found);

	if (code)
		return error_new("--listen %s: %s", address, gai_strerror(code));

	auto_close int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	code = fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	                       bind(fd, found->ai_addr, found->ai_addrlen) ||
	                       listen(fd, MAX_CONNECTIONS)
	               ? errno
	               : 0;
	freeaddrinfo(found);
	if (code)
		return error_new("cannot listen on %s: %s; choose another with --listen", address,
		                 strerror(code));
	*out = take_fd(&fd);
	return NULL;
}

struct error *server_new(int socket, int requests, struct server **out)
{
	static const char *const names[] = { MHD_FUNCTIONS(LIBRARY_NAME) NULL };
	auto_free struct server *server = must_calloc(1, sizeof(*server));

	TRY(library_open("libmicrohttpd.so.12", "libmicrohttpd12", names, server));
	server->socket = socket;
	server->requests = requests;
	*out = take(server);
	return NULL;
}

static void reply_text(struct reply *reply, unsigned status, const char *text)
{
	reply->status = status;
	buffer_truncate(&reply->body, 0);
	buffer_printf(&reply->body, "%s\n", text);
}

/* False, with the reply set, if the agent refuses or does not answer. */
static bool ask(const struct server *server, struct request request, const char *refusal,
                struct reply *reply)
{
	int ends[2] = { -1, -1 };
	bool is_sent = channel_open(ends) &&
	               channel_send(server->requests, &request, sizeof(request), ends[1]);
	auto_close int ours = ends[0];
	auto_close int file = -1;
	char byte;

	cleanup_close(&ends[1]);
	if (!is_sent || !channel_wait(ours, (int)request.seconds * 1000 + ANSWER_TIMEOUT_MS) ||
	    !channel_receive(ours, &byte, 1, &file))
		reply_text(reply, MHD_HTTP_SERVICE_UNAVAILABLE, "the agent does not answer");
	else if (file < 0 || failed(read_all(file, GIB, &reply->body)))
		reply_text(reply,
		           request.kind == REQUEST_PROFILE ? MHD_HTTP_TOO_MANY_REQUESTS
		                                           : MHD_HTTP_SERVICE_UNAVAILABLE,
		           refusal);
	return reply->status == MHD_HTTP_OK;
}

static void reply_profile(const struct server *server, const char *seconds_text,
                          struct reply *reply)
{
	uint64_t seconds = DEFAULT_SECONDS;
	AUTO(error)
	err = seconds_text ? parse_count(seconds_text, 1, MAX_PULL_SECONDS, &seconds) : NULL;
	AUTO(profile) profile = NULL;

	if (err) {
		err = error_wrap(err, "seconds");
		reply_text(reply, MHD_HTTP_BAD_REQUEST, err->message);
		return;
	}
	if (!ask(server, (struct request){ .kind = REQUEST_PROFILE, .seconds = seconds },
	         "too many profiles are being taken at once; try again later", reply))
		return;
	err = capture_decode(reply->body.data, reply->body.len, &profile);
	if (err) {
		reply_text(reply, MHD_HTTP_INTERNAL_SERVER_ERROR, err->message);
		return;
	}
	buffer_truncate(&reply->body, 0);
	pprof_encode(profile, &(struct pprof_options){ 0 }, &reply->body);
	reply->type = "application/octet-stream";
}

static void route(const struct server *server, struct MHD_Connection *connection,
                  const char *method, const char *path, struct reply *reply)
{
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		reply_text(reply, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served");
	else if (!strcmp(path, "/debug/pprof/profile"))
		reply_profile(server,
		              server->MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND,
		                                                  "seconds"),
		              reply);
	else if (!strcmp(path, "/healthz"))
		ask(server, (struct request){ .kind = REQUEST_HEALTH },
		    "the last window could not be written", reply);
	else if (strcmp(path, "/metrics") != 0)
		reply_text(reply, MHD_HTTP_NOT_FOUND,
		           "the routes are /debug/pprof/profile?seconds=N, /metrics and /healthz");
	else if (ask(server, (struct request){ .kind = REQUEST_METRICS },
	             "no memory for the answer", reply))
		reply->type = "text/plain; version=0.0.4; charset=utf-8";
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
{
	const struct server *server = context;
	struct reply reply = { .status = MHD_HTTP_OK, .type = "text/plain; charset=utf-8" };

	server->MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
	                                  IDLE_SECONDS + MAX_PULL_SECONDS);
	route(server, connection, method, path, &reply);

	struct MHD_Response *response = server->MHD_create_response_from_buffer(
		reply.body.len, reply.body.data, MHD_RESPMEM_MUST_COPY);

	buffer_free(&reply.body);
	if (!response)
		return MHD_NO;
	server->MHD_add_response_header(response, "Content-Type", reply.type);
	server->MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	server->MHD_add_response_header(response, "X-Go-Pprof",
	                                "1"); /* makes pprof show an error's text */

	enum MHD_Result result = server->MHD_queue_response(connection, reply.status, response);

	server->MHD_destroy_response(response);
	return result;
}

struct error *server_start(struct server *server)
{
	unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD;

	return server->MHD_start_daemon(flags, 0, NULL, NULL, handle, server,
	                                MHD_OPTION_LISTEN_SOCKET, server->socket,
	                                MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
	                                MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END)
	               ? NULL
	               : error_new("the HTTP server did not start");
}
