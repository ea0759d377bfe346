/*
 * A JVM's memory: its tables, and the methods, compiled code and stubs that are read from it. The
 * input repeats through the whole address space, so every pointer leads somewhere.
 */
#include "fuzz.h"
#include "runtime/hotspot_code.h"
#include "runtime/hotspot_method.h"

#define BLOB 64

static bool read_repeating(void *input, uint64_t address, void *to, size_t size)
{
	const struct cursor *bytes = input;

	for (size_t done = 0, part; done < size; done += part) {
		size_t start = (address + done) % bytes->left;

		part = bytes->left - start < size - done ? bytes->left - start : size - done;
		memcpy((char *)to + done, bytes->at + start, part);
	}
	return true;
}

static void try_tables(struct process_memory *memory)
{
	uint64_t symbols[HOTSPOT_SYMBOLS];
	struct hotspot_tables tables;
	struct hotspot described;

	for (size_t i = 0; i < ARRAY_LEN(symbols); i++)
		symbols[i] = 8 * (i + 1);
	memory_begin(memory, 16 << 10);
	hotspot_tables_read(memory, symbols, &tables);
	error_free(hotspot_describe(memory, &tables, &described));
	hotspot_tables_free(&tables);
}

/* The fields lie close together, so that few bytes make an nmethod. */
static struct hotspot compact_jvm(uint32_t version)
{
	bool is_split = version == 25;

	return (struct hotspot){
		.version = version,
		.stub_list = 8,
		.vm.layout = { .block = { .size = 8 },
		               .nmethod = { .compile_id = 40, .size = 48 },
		               .const_method = { .code_size = 8, .name_index = 10, .size = 20 },
		               .pool = { .size = 16 } },
		.layout = { .const_method_flags = 12,
		            .const_method_words = 16,
		            .source_file_index = 8,
		            .pool_length = 12,
		            .symbol_length = 4,
		            .symbol_text = 6,
		            .point_scope = 4,
		            .point_size = 8,
		            .scopes = 8,
		            .metadata = 16,
		            .points = 20,
		            .points_end = 24,
		            .immutable_data = is_split ? 32 : 0,
		            .immutable_size = 24,
		            .mutable_data = 32,
		            .mutable_size = 28,
		            .relocations_size = 16 },
	};
}

static void check_code(const struct code *code)
{
	auto_vec method_lines lines = { 0 };

	vec_each (point, &code->points) {
		lines.len = 0;
		code_lines_at(code, point->end - 1, &lines);
		REQUIRE(lines.len >= 1 && lines.len <= MAX_JAVA_INLINING);
		REQUIRE(point == code->points.at || point[-1].end <= point->end);
	}
	vec_each (method, &code->methods)
		REQUIRE(strlen((*method)->name) <= 2 * (MAX_JAVA_NAME + sizeof("...")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t versions[] = { 17, 21, 25 };
	struct cursor input = cursor_over(data, size);

	if (size < 2 * (size_t)BLOB)
		return 0;

	AUTO(process_memory) memory = process_memory_from(read_repeating, &input);
	struct hotspot jvm = compact_jvm(versions[data[0] % ARRAY_LEN(versions)]);

	if (data[1] & 1)
		try_tables(memory);
	for (uint32_t kind = CODE_INTERPRETED; kind <= CODE_STUB; kind++) {
		struct java_event event = { .head.kind = kind, .address = BLOB };

		if (kind != CODE_INTERPRETED)
			event.checks[0] =
				cursor_uint_at(input, BLOB + jvm.vm.layout.nmethod.compile_id, 4);

		AUTO(code) code = hotspot_read_code(&jvm, memory, &event);

		if (code)
			check_code(code);
	}
	return 0;
}
