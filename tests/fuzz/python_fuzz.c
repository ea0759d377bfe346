/* A file that may hold CPython; or else what the sampler has copied of a code object. */
#include "input_files.h"
#include "runtime/python_code.h"
#include "runtime/runtime_file.h"

static void try_as_file(const uint8_t *data, size_t size)
{
	auto_close int fd = input_files_write(data, size);
	struct runtime_file file = { 0 };

	if (!failed(runtime_file_identify(fd, "python", &file)) && file.kind)
		REQUIRE(file.python.minor_version >= 10 && file.python.minor_version <= 14);
}

static void try_as_event(const uint8_t *data, size_t size)
{
	AUTO(code) code = python_code_decode((const void *)data, size);

	if (!code)
		return;

	const struct method *method = code->methods.at[0];

	read_through(method->name);
	read_through(method->file);
	for (size_t i = 1; i < method->lines.len; i++)
		REQUIRE(method->lines.at[i - 1].position < method->lines.at[i].position);
	REQUIRE(method_line_at(method, POSITION_UNKNOWN - 1) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size >= SELFMAG && !memcmp(data, ELFMAG, SELFMAG))
		try_as_file(data, size);
	else
		try_as_event(data, size);
	return 0;
}
