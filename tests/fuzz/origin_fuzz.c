/*
 * What labels are made from, as words that NULs end: a cgroup's path, an entry of the kubelet's
 * folders, an executable's name, the path given to exec, and then the arguments.
 */
#include "collect/pod_logs.h"
#include "collect/scripts.h"
#include "fuzz.h"
#include "profile/labels.h"

static const char *take_word(const char **rest, const char *end)
{
	const char *word = *rest;

	*rest += strlen(word);
	*rest += *rest < end;
	return word;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_buffer struct buffer input = { 0 };
	auto_buffer struct buffer labels = { 0 };
	const text_list none = { 0 };

	buffer_add(&input, data, size);

	const char *rest = buffer_text(&input), *end = rest + size;
	const char *cgroup = take_word(&rest, end), *entry = take_word(&rest, end);
	struct invocation invocation = { .program = take_word(&rest, end) };
	struct pod_query query = { .owner = cgroup_owner_of(cgroup) };

	invocation.executed = take_word(&rest, end);
	invocation.arguments = rest;
	invocation.size = end - rest;
	pod_query_try_folder(&query, entry);
	pod_query_try_link(&query, entry);

	auto_free char *script = script_name(&invocation);
	struct origin origin = {
		.cgroup = cgroup,
		.owner = query.owner,
		.kubernetes = { .namespace = query.names.namespace,
		                .pod = *query.names.pod ? query.names.pod : NULL,
		                .container = query.names.container },
		.program = invocation.program,
		.script = script,
		.host = "node",
	};

	REQUIRE(!script ||
	        (*script && strlen(script) <= MAX_SCRIPT_NAME && !strpbrk(script, "/=\n\033")));
	REQUIRE(!*query.names.pod == !*query.names.namespace);
	origin_add_labels(&origin, &none, &none, &labels);
	REQUIRE(labels_match_pair(labels.data, "service=*") &&
	        labels_match_pair(labels.data, "host=node"));
	return 0;
}
