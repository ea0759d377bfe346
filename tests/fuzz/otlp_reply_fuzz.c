/* The body of an OTLP server's answer, as a success and as a failure, of both content types. */
#include "fleet/sinks/delivery.h"
#include "fleet/sinks/otlp_reply.h"
#include "fuzz.h"

static void read_as(long status, const char *type, struct cursor body)
{
	auto_http_reply struct http_reply reply = { .status = status };

	buffer_printf(&reply.headers, "Content-Type: %s\r\n", type);
	buffer_add(&reply.body, body.at, body.left);

	struct otlp_verdict verdict = otlp_reply_read(&reply, "Authorization: Bearer sesame\n");
	AUTO(error) why = verdict.why;

	REQUIRE((verdict.fate == OTLP_RETRY) == (status == 503));
	REQUIRE((verdict.fate == OTLP_REJECTED) == (verdict.rejected_profiles > 0));
	REQUIRE(why || verdict.fate == OTLP_ACCEPTED);
	REQUIRE(!why || (strlen(why->message) < MAX_REASON && !strstr(why->message, "sesame")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_as(200, "application/x-protobuf", cursor_over(data, size));
	read_as(404, "application/x-protobuf", cursor_over(data, size));
	read_as(503, "text/plain", cursor_over(data, size));
	return 0;
}
