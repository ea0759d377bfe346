/* Each input is read as an AWS config file, a credential_process with its output, and a reply. */
#include "fleet/sinks/aws_file.h"
#include "fleet/sinks/aws_process.h"
#include "fleet/sinks/aws_reply.h"
#include "fuzz.h"

#define SECRET "open/Sesame"

static void read_as_file(const uint8_t *data, size_t size)
{
	__attribute__((cleanup(aws_file_free))) struct aws_file file = { 0 };

	buffer_add(&file.text, data, size);
	if (failed(aws_file_parse(&file)))
		return;
	vec_each (setting, &file.settings)
		REQUIRE(!strpbrk(setting->key, "\r\n") && !strpbrk(setting->value, "\r\n"));
	read_through(aws_file_get(&file, "services", "ours", "s3", "endpoint_url"));

	const char *command = aws_file_get(&file, "profile", "dev", "", "credential_process");
	auto_free char *copy = must_strdup(command ? command : "");
	auto_vec text_list words = { 0 };

	if (!failed(aws_process_split(copy, &words)))
		vec_each (word, &words)
			read_through(*word);
}

/* Keys go into headers, and errors into the log. Frees err. */
static void check_outcome(struct error *err, const struct aws_keys *keys)
{
	if (err)
		REQUIRE(!strstr(err->message, SECRET));
	else
		REQUIRE(*keys->id && *keys->secret && !strpbrk(keys->id, "\r\n") &&
		        !strpbrk(keys->token, "\r\n"));
	error_free(err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct credentials sent = { .secret = SECRET };
	static struct aws_keys keys;
	auto_http_reply struct http_reply reply = { .status = 400 };

	read_as_file(data, size);
	buffer_add(&reply.body, data, size);
	buffer_add(&reply.headers, data, size);
	check_outcome(aws_process_parse(&reply.body, &keys), &keys);
	check_outcome(aws_reply_keys(&reply, &keys), &keys);
	check_outcome(aws_reply_error(&reply, &sent), &keys);
	aws_reply_refuses_keys(&reply);

	auto_free char *region = aws_reply_region(&reply, &sent);

	REQUIRE(settings_has_only(region, NAME_LETTERS));
	return 0;
}
