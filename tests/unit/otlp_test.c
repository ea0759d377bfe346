/* The file of OTLP headers, and the answers of an OTLP server. */
#include "fleet/sinks/otlp_headers.h"
#include "fleet/sinks/otlp_reply.h"
#include "fleet/sinks/settings.h"
#include "unit.h"

static struct error *parse(const char *text, struct buffer *out)
{
	auto_buffer struct buffer copy = { 0 };

	buffer_puts(&copy, text);
	return otlp_headers_parse(&copy, out);
}

static void headers_read_the_same_however_they_are_written(void **state)
{
	static const char *const spellings[] = {
		"Key: Basic a=,b==\nX-Id: 7",
		"\xef\xbb\xbf# note\r\n\r\n  Key :\tBasic a=,b== \r\nX-Id:7 # tenant\r\n",
		"Key: \"Basic a=,b==\"\rX-Id: '7'\r",
		"'Key: Basic a=,b=='\n\"X-Id=7\"\n",
		"Key = Basic a=%2cb==\nX-Id = \"7\" # one, two\n",
		"Key=Basic%20a=%2Cb%3D%3D, X-Id=7,",
		"export OTEL_EXPORTER_OTLP_HEADERS=\"Key=Basic%20a=%2Cb==,X-Id=7\"\n",
		"OTEL_EXPORTER_OTLP_PROFILES_HEADERS=Key=Basic a=%2Cb==,X-Id=7\n",
	};

	for (size_t i = 0; i < ARRAY_LEN(spellings); i++) {
		auto_buffer struct buffer out = { 0 };

		assert_ok(parse(spellings[i], &out));
		assert_string_equal(out.data, "Key: Basic a=,b==\nX-Id: 7\n");
	}
}

static void assert_refused(const char *text, const char *words)
{
	auto_buffer struct buffer out = { 0 };
	struct error *err = parse(text, &out);

	assert_true(!err || !strstr(err->message, "sesame"));
	assert_fails_with(err, words);
}

static void faulty_headers_are_refused_and_not_repeated(void **state)
{
	assert_refused("# nothing\n", "no headers");
	assert_refused("A: b\r\n\r\nsesame\r\n", "line 3: write `Name: value`");
	assert_refused("sesame==", "needs a name and a value");
	assert_refused("sesame:", "needs a name and a value");
	assert_refused("Bearer sesame: x", "name takes letters");
	assert_refused(": sesame", "name takes letters");
	assert_refused("A=sesame%0d%0aHost: x", "printable ASCII");
	assert_refused("A: \xe2\x80\x9csesame\xe2\x80\x9d", "printable ASCII");
	assert_refused("A=sesame%00", "begins an escape");
	assert_refused("A=sesame%2", "begins an escape");
	assert_refused("A=sesame,more", "%2C");
	assert_refused("A=\"sesame more", "quotes are not closed");
	assert_refused("transfer-encoding: sesame", "Transfer-Encoding is for tallyprof");
	assert_refused("A=b,HOST=sesame", "Host is for tallyprof");
	assert_refused("A: sesame\na=b", "line 2: this header was given before");
	assert_refused("OTEL_EXPORTER_OTLP_ENDPOINT=sesame", "only OTEL_EXPORTER_OTLP_HEADERS");
}

static void headers_have_limits(void **state)
{
	auto_buffer struct buffer text = { 0 };
	auto_buffer struct buffer out = { 0 };
	auto_free char *too_long = must_asprintf("A: %0*d", MAX_SECRET - 4, 0);

	for (int i = 0; i < MAX_OTLP_HEADERS; i++)
		buffer_printf(&text, "A%d: b\n", i);
	assert_ok(parse(text.data, &out));
	buffer_puts(&text, "Z: b\n");
	assert_refused(text.data, "at most 24 headers");
	assert_refused(too_long, "under 8192 bytes");
}

/* The fate, with the message in `out`. */
static enum otlp_fate read_reply(long status, const char *body, struct buffer *out)
{
	auto_http_reply struct http_reply reply = { .status = status };

	buffer_puts(&reply.headers, "content-type: application/x-protobuf\r\n");
	buffer_puts(&reply.body, body);

	struct otlp_verdict verdict =
		otlp_reply_read(&reply, "Id: acme\nKey: Bearer acme-sesame\nN: 1\n");

	buffer_truncate(out, 0);
	buffer_puts(out, verdict.why ? verdict.why->message : "");
	error_free(verdict.why);
	return verdict.fate;
}

static void only_four_statuses_are_tried_again(void **state)
{
	auto_buffer struct buffer message = { 0 };
	auto_buffer struct buffer retried = { 0 };

	for (long status = 200; status < 600; status++) {
		enum otlp_fate fate = read_reply(status, "", &message);

		assert_int_equal(fate == OTLP_ACCEPTED, status < 300);
		if (fate == OTLP_RETRY)
			buffer_printf(&retried, " %ld", status);
	}
	assert_string_equal(retried.data, " 429 502 503 504");
}

static void answers_are_read_past_unknown_fields_and_up_to_a_cut(void **state)
{
	auto_buffer struct buffer message = { 0 };

	assert_int_equal(
		read_reply(200, "\031eightbyt\045four\050\001\012\006\010\002\022\002no", &message),
		OTLP_REJECTED);
	assert_string_equal(message.data, "partial success, with rejected_profiles=2: no");
	assert_int_equal(read_reply(200, "\012\177\010\001\022\175only the st", &message),
	                 OTLP_REJECTED);
	assert_string_equal(message.data, "partial success, with rejected_profiles=1: only the st");
	assert_int_equal(read_reply(200, "\012\006\022\004hint", &message), OTLP_ACCEPTED);
	assert_string_equal(message.data, "the server warns: hint");
	assert_int_equal(read_reply(200, "{\"partialSuccess\":{}}", &message), OTLP_ACCEPTED);
	assert_int_equal(message.len, 0);
}

static void a_secret_is_hidden_even_if_it_holds_another_or_is_cut(void **state)
{
	auto_buffer struct buffer message = { 0 };
	auto_free char *at_the_cut = must_asprintf("\022\315\001%0194dacme-sesame", 0);

	read_reply(400, "\022\0221 acme acme-sesame", &message);
	assert_string_equal(message.data, "HTTP 400: 1 **** ***********");
	read_reply(400, at_the_cut, &message);
	assert_string_equal(message.data + message.len - 7, "0******");
}

RUN_TESTS(TEST(headers_read_the_same_however_they_are_written),
          TEST(faulty_headers_are_refused_and_not_repeated), TEST(headers_have_limits),
          TEST(only_four_statuses_are_tried_again),
          TEST(answers_are_read_past_unknown_fields_and_up_to_a_cut),
          TEST(a_secret_is_hidden_even_if_it_holds_another_or_is_cut))
