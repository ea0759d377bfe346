/*
 * python_lines: for each "MINOR FIRST-LINE UNITS SIZE BYTE..." on standard input, which is a code
 * object's line table, prints the line of each of its units of bytecode.
 */
#include <stdio.h>

#include "runtime/python_code.h"

int main(void)
{
	static struct python_event event;
	auto_free char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, stdin) > 0) {
		char *rest = line;

		event.minor_version = strtoul(rest, &rest, 10);
		event.first_line = strtoul(rest, &rest, 10);

		uint32_t units = strtoul(rest, &rest, 10);

		event.line_table_size = strtoul(rest, &rest, 10);
		for (size_t i = 0; i < event.line_table_size && i < MAX_LINE_TABLE; i++)
			event.data[i] = strtoul(rest, &rest, 10);

		AUTO(code) code = python_code_decode(&event, sizeof(event));

		for (uint32_t i = 0; code && i < units; i++)
			printf("%s%u", i ? " " : "", method_line_at(code->methods.at[0], i));
		putchar('\n');
	}
	return 0;
}
